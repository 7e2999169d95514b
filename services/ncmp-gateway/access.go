package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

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
	if s.Access.PluginAddr != "" {
		if err := s.servePluginPort(rt); err != nil {
			return nil, fmt.Errorf("NCMP_AUTH_PLUGIN_ADDR: %w", err)
		}
	}
	sites, err := access.NewSites(s.Access.TrustedOrigins)
	return httpx.NewRouter(rt.HTTP, gate, sites, rt.Metrics), err
}

// servePluginPort has no TLS, since ONAP's plugin calls NCMP by http:// only.
func (s *settings) servePluginPort(rt *service.Runtime) error {
	listener, err := net.Listen("tcp", s.Access.PluginAddr)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: rt.HTTP, ReadTimeout: s.Service.ClientTimeout, WriteTimeout: 2 * s.Service.ClientTimeout, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return access.WithPluginPort(context.Background()) },
	}
	rt.Go("plugin port", func(ctx context.Context) {
		go func() { _ = server.Serve(listener) }() // it retries what can fail, and ends with Shutdown
		<-ctx.Done()
		draining, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_ = server.Shutdown(draining) // the process ends either way
	})
	return nil
}
