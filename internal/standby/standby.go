// Package standby lets a service take an import beside an NCMP that still serves the same topics and plugins.
package standby

import (
	"context"

	"example.com/ncmp/pkg/service"
)

// Settings say whether the service is on standby.
type Settings struct {
	On bool `envconfig:"NCMP_STANDBY" default:"false"`
}

// Go runs a part that reads or writes topics or calls plugins, unless the service is on standby.
func (s Settings) Go(rt *service.Runtime, name string, run func(context.Context)) {
	if s.On {
		rt.Log.Warn().Str("part", name).Msg("not started, since NCMP_STANDBY is set")
	} else {
		rt.Go(name, run)
	}
}
