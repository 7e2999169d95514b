package main

import (
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
)

func (s *settings) wireAccess(rt *service.Runtime) (*httpx.Router, error) {
	if err := s.Upstream.checkProtections(s.Access, s.Plugins); err != nil {
		return nil, err
	}
	gate, err := access.NewGate(s.Access, rt.Log)
	if err != nil {
		return nil, err
	}
	if gate == nil {
		service.WarnIfExposed(rt.Log, s.Service.HTTPAddr, "the REST API has no authentication, so anyone who can reach it can read and write every device; set NCMP_AUTH")
	} else if s.Service.HTTPCertFile == "" {
		service.WarnIfExposed(rt.Log, s.Service.HTTPAddr, "passwords and tokens arrive in the clear, unless a proxy ends TLS; set NCMP_HTTP_TLS_CERT_FILE and _KEY_FILE")
	}
	if len(s.Plugins.AllowedURLs) == 0 && s.Plugins.Username+s.Plugins.TokenKey != "" {
		service.WarnIfExposed(rt.Log, s.Service.HTTPAddr, "credentials go to any plugin URL that is registered; set NCMP_PLUGIN_ALLOWED_URLS")
	}
	sites, err := access.NewSites(s.Access.TrustedOrigins)
	return httpx.NewRouter(rt.HTTP, gate, sites, rt.Metrics), err
}
