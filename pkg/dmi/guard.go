package dmi

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"syscall"
)

var (
	errLinkLocal  = errors.New("it leads to a link-local or metadata address")
	errNotAllowed = errors.New("NCMP_PLUGIN_ALLOWED_URLS does not cover it")
)

// Allowed is ParseURL for a URL that NCMP is to call, with credentials, at the word of whoever registered it.
func (s Settings) Allowed(pluginURL string) (*url.URL, error) {
	u, err := ParseURL(pluginURL)
	if err != nil {
		return nil, err
	}
	if ip, err := netip.ParseAddr(u.Hostname()); err == nil && isForbidden(ip) {
		return nil, errLinkLocal
	}
	if len(s.AllowedURLs) > 0 && !s.AllowedURLs.Match(pluginURL) {
		return nil, errNotAllowed
	}
	return u, nil
}

// newDialer makes every connection to a plugin. It checks the very address that
// it is about to connect to, so a name cannot resolve one way for the check and another for the call.
func newDialer() *net.Dialer {
	return &net.Dialer{Timeout: connectTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(address)
		if err == nil && isForbidden(target.Addr()) {
			return errLinkLocal
		}
		return err
	}}
}

// isForbidden knows where clouds hand out a machine's credentials.
func isForbidden(ip netip.Addr) bool {
	ip = ip.WithZone("").Unmap()
	if netip.MustParsePrefix("64:ff9b::/96").Contains(ip) { // NAT64 leads to the IPv4 address at the end
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	switch ip.String() {
	case "fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "100.100.100.200": // the ones that are not link-local
		return true
	}
	return ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast()
}
