package main

import (
	"errors"
	"slices"
	"strings"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
)

// upstreamSettings are those of ONAP's NCMP that an operator must not lose unawares.
type upstreamSettings struct {
	PolicyService  string `envconfig:"POLICY_SERVICE_ENABLED" default:"false"`
	Authentication string `envconfig:"SECURITY_AUTH_ENABLED" default:"false"`
	URLPattern     string `envconfig:"DMI_ALLOWED_URL_PATTERN"`
}

// isOff knows the words that Spring reads as false.
func isOff(value string) bool {
	return slices.Contains([]string{"", "false", "off", "no", "0"}, strings.ToLower(strings.TrimSpace(value)))
}

// checkProtections refuses to run without a protection that ONAP's settings ask for.
func (s upstreamSettings) checkProtections(callers access.Settings, plugins dmi.Settings) error {
	switch {
	case !isOff(s.Authentication) && callers.Mode == access.None:
		return errors.New("SECURITY_AUTH_ENABLED is set, but NCMP_AUTH is none; set NCMP_AUTH=oidc")
	case s.URLPattern != "" && len(plugins.AllowedURLs) == 0:
		return errors.New("DMI_ALLOWED_URL_PATTERN is set, but has no effect here; set NCMP_PLUGIN_ALLOWED_URLS")
	}
	return nil
}

// Validate refuses to run without the policy executor that is asked for.
func (s upstreamSettings) Validate() error {
	if isOff(s.PolicyService) {
		return nil
	}
	return errors.New("POLICY_SERVICE_ENABLED is set, but this NCMP has no policy executor, and nothing would veto a write; unset it to accept that")
}
