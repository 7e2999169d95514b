package plugin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"

	"example.com/ncmp/pkg/events"
)

// maxReasonRunes bounds what subscribers are told of one device.
const maxReasonRunes = 500

// DeviceErrors is for ApplySubscription, where Subscription.PerDevice is set. The request has been applied
// to all devices but these, which are by id. A device whose error is NotSent, a timeout or one of
// package net stays pending, and NCMP asks for it again. Any other error rejects its device.
type DeviceErrors map[string]error

func (e DeviceErrors) Error() string {
	return fmt.Sprintf("%d devices did not take the subscription", len(e))
}

// isUnreachable tells whether a device's failure may end by itself.
func isUnreachable(err error) bool {
	_, isNetwork := errors.AsType[net.Error](err) // as is context.DeadlineExceeded
	refusal, _ := errors.AsType[*Error](err)
	return isNotSent(err) || isNetwork || errors.Is(err, context.Canceled) || refusal != nil && refusal.Status == http.StatusGatewayTimeout
}

func isNotSent(err error) bool {
	_, notSent := errors.AsType[*notSentError](err)
	return notSent
}

// verdictsOf groups devices by their results, of which nil accepts.
func verdictsOf(ctx context.Context, results map[string]error) (verdicts events.Verdicts) {
	places := map[[2]string]int{}
	for _, id := range slices.Sorted(maps.Keys(results)) {
		status, reason := events.VerdictAccepted, ""
		if err := results[id]; err != nil {
			if status = events.VerdictRejected; isUnreachable(err) {
				status = events.VerdictUnreachable
			}
			reason = fmt.Sprintf("%.*s", maxReasonRunes, shown(ctx, err).Message)
		}
		i, seen := places[[2]string{status, reason}]
		if !seen {
			i, places[[2]string{status, reason}] = len(verdicts), len(verdicts)
			verdicts = append(verdicts, events.Verdict{Status: status, Reason: reason})
		}
		verdicts[i].Handles = append(verdicts[i].Handles, id)
	}
	return verdicts
}
