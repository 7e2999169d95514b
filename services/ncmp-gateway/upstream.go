package main

import (
	"errors"

	"example.com/ncmp/internal/spring"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
)

// upstreamSettings are those of ONAP's NCMP that an operator must not lose unawares.
type upstreamSettings struct {
	Authentication string `envconfig:"SECURITY_AUTH_ENABLED" default:"false"`
	URLPattern     string `envconfig:"DMI_ALLOWED_URL_PATTERN"`
}

// checkProtections refuses to run without a protection that ONAP's settings ask for.
func (s upstreamSettings) checkProtections(callers access.Settings, plugins dmi.Settings) error {
	switch {
	case !spring.IsFalse(s.Authentication) && callers.Mode == access.None:
		return errors.New("SECURITY_AUTH_ENABLED is set, but NCMP_AUTH is none; set NCMP_AUTH=oidc")
	case s.URLPattern != "" && len(plugins.AllowedURLs) == 0:
		return errors.New("DMI_ALLOWED_URL_PATTERN is set, but has no effect here; set NCMP_PLUGIN_ALLOWED_URLS")
	}
	return nil
}
