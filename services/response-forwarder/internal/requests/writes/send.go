package writes

import (
	"context"

	"example.com/ncmp/internal/calls"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// send repeats a write only where it cannot be applied twice: it has not reached
// the plugin, or the plugin honours its idempotency key. The failure is that of the last attempt.
func send(ctx context.Context, plugins *dmi.Plugins, plugin string, write ledger.Write, isLeased func() bool) (request.Result, *dmi.Error) {
	client, err := plugins.At(plugin)
	if err != nil {
		return request.WriteFailure(dmi.AsError(err), false), dmi.AsError(err)
	}
	ctx = plugins.WithSealedToken(ctx, write.Request.SealedToken, write.Request.ID)
	call := write.Request.WriteCall(write.Position, write.Handle, write.Body)
	call.IdempotencyKey = write.ID
	able, _ := client.Describe(ctx) // a plugin that does not say so is not idempotent
	failure, mayHaveLanded := dmi.NotSent(), false
	// A replica that was frozen past its lease must not add to the writes that land late.
	for attempt := 1; isLeased(); attempt++ {
		mayHaveLanded = mayHaveLanded || failure.Kind == dmi.Interrupted
		answer, err := client.Write(dmi.DiscardingAbove(ctx, request.KeptAnswerBytes(call.GetOperation())), call)
		if err == nil {
			return request.Written(call.GetOperation(), answer), nil
		}
		failure = dmi.AsError(err)
		safe := failure.Kind == dmi.Unreachable || failure.Kind == dmi.Interrupted && able.GetIdempotentWrites()
		if !safe || !calls.WaitToRetry(ctx, attempt) {
			break
		}
	}
	write.Request.LogFailure(ctx, 1).Err(failure).Str("plugin", plugin).Str("handle", write.Handle.GetId()).Msg("write failed")
	return request.WriteFailure(failure, mayHaveLanded), failure
}
