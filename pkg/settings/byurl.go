package settings

import (
	"fmt"
	"strings"
)

// ByURL gives plugins a value each, written as url=value,url=value. envconfig's own maps cannot hold a colon.
type ByURL map[string]string

// Decode implements envconfig.Decoder.
func (b *ByURL) Decode(text string) error {
	*b = ByURL{}
	for entry := range strings.SplitSeq(text, ",") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		at := strings.LastIndexByte(entry, '=')
		if at < 0 || at == len(entry)-1 || !strings.Contains(entry[:at], "://") {
			return fmt.Errorf("%q is not a plugin's URL, an equals sign and a value", entry)
		}
		url := strings.TrimSuffix(strings.TrimSpace(entry[:at]), "/")
		if _, given := (*b)[url]; given {
			return fmt.Errorf("%s is given twice", url)
		}
		(*b)[url] = strings.TrimSpace(entry[at+1:])
	}
	return nil
}

// Of returns a plugin's value, or "". A trailing slash makes no difference.
func (b ByURL) Of(url string) string {
	return b[strings.TrimSuffix(url, "/")]
}
