package intake

import (
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/internal/problem"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

func isRequestID(text string) bool {
	id, err := uuid.Parse(text)
	return err == nil && id.String() == text
}

func validate(submit *ncmpv1.SubmitRequest) error {
	if !isRequestID(submit.GetRequestId()) {
		return errors.New("request_id is not a UUID in lower case")
	}
	if submit.GetTimeout() != nil && submit.GetTimeout().AsDuration() <= 0 {
		return errors.New("timeout is not above zero")
	}
	if submit.GetTopic() == "" && (!submit.GetKeep() || submit.GetCompletion()) {
		return errors.New("only a request with keep, and without completion, needs no topic")
	}
	ready, all := 0, 0
	for _, operation := range submit.GetOperations() {
		for _, target := range operation.GetTargets() {
			all++
			if target.GetResolution() != ncmpv1.Resolution_RESOLUTION_READY {
				continue
			}
			ready++
			if int(target.GetHandle()) >= len(submit.GetHandles()) || submit.GetHandles()[target.GetHandle()].GetHandle() == nil {
				return fmt.Errorf("target %q points to no handle", target.GetReference())
			}
		}
	}
	if submit.GetForm() == ncmpv1.Form_FORM_SINGLE && (all != 1 || ready != 1) {
		return errors.New("a single request has one target, which is ready")
	}
	return nil
}

// checkAge refuses a message that may have run before, though its key is unknown. The gateway has looked for the key.
func (in *Intake) checkAge(submit *ncmpv1.SubmitRequest, now time.Time) error {
	sent, retention := submit.GetSent().AsTime(), in.Limits.Retention
	switch {
	case submit.GetSent() == nil:
	case sent.Before(now.Add(-retention)):
		return problem.Invalid("The message is too old to run",
			"Its record is dated %s, and NCMP forgets after %s (NCMP_REQUEST_RETENTION) whether it has run. If it is still wanted, send it again.",
			sent.Format(time.RFC3339), retention)
	case sent.After(now.Add(max(retention, 24*time.Hour))):
		return problem.Invalid("The message is dated in the future", "Its record is dated %s. Check its producer's clock.", sent.Format(time.RFC3339))
	}
	return nil
}
