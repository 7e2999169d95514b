package conformance

import (
	"bytes"
	"context"

	"example.com/ncmp/pkg/dmi"
)

// validate sends the update with options that include validate-only, which NCMP sends only to a plugin that declares it.
func (s *session) validate(ctx context.Context, more string) (dmi.Answer, error) {
	if s.body == nil {
		return dmi.Answer{}, noWrites
	}
	write := s.update("")
	write.Options = "(" + dmi.ValidateOnly + "=true" + more + ")"
	answer, err := s.plugin.Write(ctx, write)
	if isRefusal(err) && bytes.HasSuffix(dmi.AsError(err).Body, []byte("does not honour the write option "+dmi.ValidateOnly)) {
		return answer, skip("the plugin does not declare the write option " + dmi.ValidateOnly)
	}
	return answer, err
}

func (s *session) validateOnly(ctx context.Context) error {
	before, err := s.plainAnswer(ctx)
	if err != nil {
		return err
	}
	if _, err := s.validate(ctx, ""); isSkip(err) {
		return err
	} else if err != nil {
		return succeeded("a success, as the body is valid", err)
	}
	if before.IsJSON() && holdsValues(before.Body, s.body) {
		return skip("the device has the values of --write already")
	}
	after, err := s.plugin.Read(ctx, s.readOf(dmi.Running, s.Resource))
	return sameAnswer(before, after, err)
}

// unknownOption comes with validate-only, so that it changes nothing on a plugin that ignores it.
func (s *session) unknownOption(ctx context.Context) error {
	answer, err := s.validate(ctx, ",no-such-option=true")
	switch {
	case isSkip(err):
		return err
	case !isRefusal(err):
		return expected("a refusal such as 400, since a misspelt option must change nothing", "%s", outcome(answer, err))
	}
	return nil
}
