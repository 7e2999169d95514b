package operation

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/ncmp/pkg/events"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/audit"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// writeRecord says who wrote what to which device, and how it ended. The ledger knows as much of an async write by itself.
func writeRecord(ctx context.Context, r Request, h *inventory.Handle, started time.Time, code events.Code) *ncmpv1.SynchronousWrite {
	o := r.Operations[0]
	record := &ncmpv1.SynchronousWrite{
		RequestId: r.ID, Owner: access.From(ctx).Name(), Comment: r.Comment, Reference: o.Targets[0], HandleId: h.ID,
		Operation: o.Write(), Resource: o.Resource(), Code: string(code), Started: timestamppb.New(started), Finished: timestamppb.Now(),
	}
	if len(o.Data) > 0 {
		digest := sha256.Sum256(o.Data)
		record.DataBytes, record.DataSha256 = int64(len(o.Data)), hex.EncodeToString(digest[:])
	}
	return record
}

// auditWrites logs a request that writes. id is empty unless the ledger holds it.
func auditWrites(ctx context.Context, r Request, id string) {
	if !r.Writes() {
		return
	}
	writes := slices.DeleteFunc(slices.Clone(r.Operations), func(o Operation) bool { return !o.IsWrite() })
	audit.Note(ctx, func(line *zerolog.Event) {
		if id != "" {
			line.Str("location", Location(id))
		}
		line.Dict("writes", audit.List(writes, func(o Operation) string { return o.Name + " " + o.Identifier })).
			Dict("targets", audit.List(Batch{Operations: writes}.References(), audit.Text))
	})
}
