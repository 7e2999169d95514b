package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"example.com/ncmp/pkg/sqldb"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

const handlesPerPiece = 32

func handleRows(plan request.Plan) (rows [][]any, err error) {
	for piece := range slices.Chunk(plan.Handles, handlesPerPiece) {
		encoded, err := proto.Marshal(&ncmpv1.ChunkInput{Handles: piece})
		if err != nil {
			return nil, err
		}
		rows = append(rows, []any{plan.Request.ID, len(rows), encoded})
	}
	return rows, nil
}

// sharedHandles returns those of a request with SharedHandles, by id. All of its targets use the same ones.
func (l *Ledger) sharedHandles(ctx context.Context, q sqldb.Querier, r *request.Request) (map[string]*dmiv1.Handle, error) {
	if handles := l.plans.handlesOf(r); handles != nil {
		return handles, nil
	}
	handles := map[string]*dmiv1.Handle{}
	var unreadable error
	err := sqldb.Each(ctx, q, func(piece *[]byte) []any { return []any{piece} }, func(piece *[]byte) {
		var input ncmpv1.ChunkInput
		unreadable = errors.Join(unreadable, proto.Unmarshal(*piece, &input))
		for _, handle := range input.GetHandles() {
			handles[handle.GetId()] = handle
		}
	}, `SELECT handles FROM request_handles WHERE request_id = $1`, r.ID)
	if err := errors.Join(err, unreadable); err != nil {
		return nil, fmt.Errorf("reading the handles of request %s: %w", r.ID, err)
	}
	l.plans.putHandles(r, handles)
	return handles, nil
}

// purgeHandles deletes those that a replica of version 0.1.0 has left, when it finished their request.
func purgeHandles(ctx context.Context, tx *sqldb.Tx) error {
	_, err := tx.Exec(ctx, `
		DELETE FROM request_handles 
		WHERE NOT EXISTS (SELECT 1 FROM requests WHERE id = request_id AND finished_at IS NULL)`)
	return err
}
