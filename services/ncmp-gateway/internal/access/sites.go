package access

import (
	"fmt"
	"net/http"

	"example.com/ncmp/internal/problem"
)

// Sites stops another site's page from acting through a user's browser, which would lend it
// a remembered login, or just its place in the network. Other clients are not affected.
type Sites struct {
	protection http.CrossOriginProtection
}

// NewSites lets in the gateway's own pages, and those of the trusted origins.
func NewSites(trusted []string) (*Sites, error) {
	s := &Sites{}
	for _, origin := range trusted {
		if err := s.protection.AddTrustedOrigin(origin); err != nil {
			return nil, fmt.Errorf("NCMP_TRUSTED_ORIGINS: %w", err)
		}
	}
	return s, nil
}

// Check lets a GET pass, unless it reaches a device.
func (s *Sites) Check(request *http.Request, reachesDevice bool) error {
	if reachesDevice {
		request = &http.Request{Method: http.MethodPost, Host: request.Host, Header: request.Header, URL: request.URL}
	}
	if s.protection.Check(request) != nil {
		return problem.New(http.StatusForbidden, "Cross-site request refused", "A page of another origin sent it. NCMP_TRUSTED_ORIGINS can name that origin.")
	}
	return nil
}
