package yang

import (
	"net/netip"
	"strings"
)

// folds holds the typedefs of RFC 6991 whose values have several spellings. Devices differ in which
// they return, so a value keeps its spelling and is folded only to be compared.
var folds = map[string]func(string) string{
	"ietf-inet-types:ipv6-address": foldAddress,
	"ietf-inet-types:ipv4-prefix":  foldPrefix,
	"ietf-inet-types:ipv6-prefix":  foldPrefix,
	"ietf-inet-types:domain-name":  strings.ToLower,
	"ietf-yang-types:mac-address":  strings.ToLower,
	"ietf-yang-types:phys-address": strings.ToLower,
	"ietf-yang-types:hex-string":   strings.ToLower,
	"ietf-yang-types:uuid":         strings.ToLower,
}

func foldAddress(text string) string {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.String()
	}
	return text
}

// foldPrefix keeps the host bits, since many modules use a prefix for an address with its length.
func foldPrefix(text string) string {
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return prefix.String()
	}
	return text
}
