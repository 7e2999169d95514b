package access

import "context"

type pluginPortKey struct{}

// WithPluginPort marks the requests that arrive at NCMP_AUTH_PLUGIN_ADDR, which is for a plugin that cannot log in.
func WithPluginPort(ctx context.Context) context.Context {
	return context.WithValue(ctx, pluginPortKey{}, true)
}

// OnPluginPort tells whether a request has arrived there.
func OnPluginPort(ctx context.Context) bool {
	return ctx.Value(pluginPortKey{}) != nil
}

// pluginCaller is in every clients file that parseClients has passed.
func (g *Gate) pluginCaller() *Caller {
	return &g.clients.Get().byName[g.settings.PluginClient].Caller
}
