package conformance

import (
	"cmp"
	"context"
	"maps"

	"github.com/google/uuid"

	"example.com/ncmp/pkg/dmi"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// writeUnreachable sends the update to a device that the plugin cannot reach.
func (s *session) writeUnreachable(ctx context.Context, key string) error {
	switch {
	case s.DownDevice == "" && len(s.DownPrivate) == 0:
		return skip("give --down-device or --down-private")
	case s.body == nil:
		return noWrites
	}
	write := s.update(key)
	write.Handle = &dmiv1.Handle{Id: cmp.Or(s.DownDevice, s.Device), Properties: s.downProperties(), ModuleSetTag: s.Tag}
	if answer, err := s.plugin.Write(ctx, write); err == nil || !dmi.AsError(err).NotSent {
		return expected("a failure marked not_sent, without which the write's outcome is unknown", "%s", outcome(answer, err))
	}
	return nil
}

func (s *session) downProperties() map[string]string {
	properties := map[string]string{}
	maps.Copy(properties, s.Private)
	maps.Copy(properties, s.DownPrivate)
	return properties
}

func (s *session) notSent(ctx context.Context) error {
	return s.writeUnreachable(ctx, "")
}

func (s *session) repeatNotSent(ctx context.Context) error {
	switch {
	case !s.able.GetIdempotentWrites():
		return skip("the plugin does not declare idempotent_writes")
	case len(s.DownPrivate) == 0 || s.DownDevice != "":
		return skip("give --down-private without --down-device")
	}
	key := uuid.NewString()
	if err := s.writeUnreachable(ctx, key); err != nil {
		return err
	}
	_, err := s.plugin.Write(ctx, s.update(key))
	return succeeded("a success, since a write that was not sent has not used its key", err)
}
