package calls

import (
	"net/http"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
)

// WriteCode is the code of a write that was sent once; failure is nil for a success. Only three failures
// prove that nothing changed: a plugin that was never reached, its word that it sent nothing, and its 4xx.
func WriteCode(failure *dmi.Error) events.Code {
	switch {
	case failure == nil:
		return events.Success
	case failure.Kind == dmi.Unreachable, failure.NotSent:
		return events.NotResponding
	case failure.Status/100 == 4 && failure.Status != http.StatusRequestTimeout:
		return events.WriteRefused
	default:
		return events.OutcomeUnknown
	}
}
