package progress

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unique"

	"github.com/tidwall/gjson"

	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// A detail is what a target's kept result adds to its code.
type detail struct {
	// number is that of the result for the target's first mention.
	number int
	reason string
}

// details are by position. A request that keeps no results has none.
func (s Server) details(ctx context.Context, r *request.Request, onlyFailures bool) (map[int]detail, error) {
	details := map[int]detail{}
	if !r.Keep {
		return details, nil
	}
	return details, failed(ctx, s.Ledger.EachKept(ctx, r.ID, onlyFailures, func(k ledger.Numbered) {
		// Devices that fail alike share one string.
		next, reason := k.Last+1, unique.Make(reasonOf(k.Kept)).Value()
		for i := len(k.Positions) - 1; i >= 0; i-- {
			next -= r.Targets.Mentions(k.Positions[i])
			details[k.Positions[i]] = detail{next, reason}
		}
	}))
}

// reasonOf prefers a device's RESTCONF error to its plugin's text. It is empty if there is no more to say than the code does.
func reasonOf(k request.Kept) string {
	if status, _ := k.Code.Number(); k.Code.Succeeded() || status/100 == 2 {
		return ""
	}
	data := gjson.ParseBytes(k.Result)
	reason := cmp.Or(data.Get("errorDetails").String(), k.Message)
	if first := data.Get("ietf-restconf:errors.error.0"); first.Exists() {
		reason = strings.Trim(first.Get("error-tag").String()+": "+first.Get("error-message").String(), ": ")
	}
	if reason == k.Code.Message() {
		return ""
	}
	return strings.ToValidUTF8(fmt.Sprintf("%.300s", reason), "?")
}
