package dmi

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// URLPatterns describe plugin URLs, such as grpcs://*.plugins.svc:*. A URL is
// compared part by part, so that no part of it can pass for another.
type URLPatterns []urlPattern

type urlPattern struct {
	scheme, host, port, path string
}

var urlPatternSyntax = regexp.MustCompile(`^(https?|grpcs?)://(?:([\w*-]+(?:\.[\w*-]+)*\.?)|\[([0-9a-fA-F:.]+)\])(?::(\d+|\*))?(/[^*?#,\s]*)?$`)

// Decode implements envconfig.Decoder, for a list with commas.
func (p *URLPatterns) Decode(list string) (err error) {
	if *p = nil; strings.TrimSpace(list) != "" {
		*p, err = ParseURLPatterns(strings.Split(list, ","))
	}
	return err
}

// ParseURLPatterns takes a * for the port, or for any text within one label of the host.
func ParseURLPatterns(texts []string) (patterns URLPatterns, err error) {
	for i, text := range texts {
		part := urlPatternSyntax.FindStringSubmatch(strings.TrimSpace(text))
		if part == nil || strings.HasPrefix(part[1], "grpc") && part[4] == "" {
			// Not quoted, since a URL may hold a password.
			return nil, fmt.Errorf("entry %d is not a pattern such as https://dmi.example.com or grpcs://*.plugins.svc:*", i+1)
		}
		patterns = append(patterns, urlPattern{part[1], strings.ToLower(part[2] + part[3]), cmp.Or(part[4], defaultPort(part[1])), strings.TrimSuffix(part[5], "/")})
	}
	return patterns, nil
}

func defaultPort(scheme string) string {
	if scheme == "https" {
		return "443"
	}
	return "80"
}

// Match tells whether a pattern covers a URL. One with a path covers the paths below it too.
func (p URLPatterns) Match(pluginURL string) bool {
	u, err := ParseURL(pluginURL)
	return err == nil && slices.ContainsFunc(p, func(pattern urlPattern) bool { return pattern.match(u) })
}

func (p urlPattern) match(u *url.URL) bool {
	return p.scheme == u.Scheme && p.matchHost(strings.ToLower(u.Hostname())) &&
		(p.port == "*" || p.port == cmp.Or(u.Port(), defaultPort(u.Scheme))) &&
		strings.HasPrefix(u.EscapedPath()+"/", p.path+"/") && !strings.Contains(u.Path, "..")
}

func (p urlPattern) matchHost(host string) bool {
	// 10.0.0.* must not cover the name 10.0.0.com.
	if dot := strings.LastIndexByte(p.host, '.'); dot >= 0 && strings.Contains(p.host[dot:], "*") {
		if _, err := netip.ParseAddr(host); err != nil {
			return false
		}
	}
	matches, _ := path.Match(strings.ReplaceAll(p.host, ".", "/"), strings.ReplaceAll(host, ".", "/")) // the syntax allows no bad pattern
	return matches
}
