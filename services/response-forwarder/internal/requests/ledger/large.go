package ledger

import (
	"context"
	"slices"

	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

const (
	pieceBytes = 512 << 10
	// piecesPerCommit lets other work through between the parts of a large result.
	piecesPerCommit = 4
)

// StoreLarge stores a result, and reports false if no storage is free for it, or
// its request has ended. Storing one again takes no more, and mends a half-stored one.
func (l *Ledger) StoreLarge(ctx context.Context, requestID string, large request.Large) (stored bool, err error) {
	err = l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) (err error) {
		stored, err = l.reserve(ctx, tx, requestID, large)
		return err
	})
	if err != nil || !stored {
		return false, err
	}
	var pieces [][]any
	for piece := range slices.Chunk(large.Body, pieceBytes) {
		pieces = append(pieces, []any{requestID, large.SHA256, len(pieces) * pieceBytes, piece})
	}
	for rows := range slices.Chunk(pieces, piecesPerCommit) {
		if err := l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
			return tx.ExecEach(ctx, `
				INSERT INTO large_result_pieces (request_id, sha256, first_byte, data) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, rows)
		}); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (l *Ledger) reserve(ctx context.Context, tx *sqldb.Tx, requestID string, large request.Large) (bool, error) {
	type row struct {
		owner string
		bytes int64
	}
	running, err := sqldb.Select(ctx, tx, func(r *row) []any { return []any{&r.owner, &r.bytes} },
		`SELECT owner, body_bytes + result_bytes FROM requests WHERE id = $1 AND finished_at IS NULL`+tx.ForUpdate(), requestID)
	if err != nil || len(running) == 0 {
		return false, err
	}
	same, err := sqldb.Column[int](ctx, tx, `SELECT 1 FROM large_results WHERE request_id = $1 AND sha256 = $2`, requestID, large.SHA256)
	if err != nil || len(same) > 0 {
		return err == nil, err
	}
	size := int64(len(large.Body))
	storage, err := l.storageForResults(ctx, tx)
	if err != nil {
		return false, err
	}
	if free, err := storage.freeFor(ctx, running[0].owner, min(size, int64(l.limits.RequestBytes)-running[0].bytes)); err != nil || free < size {
		return false, err
	}
	if err := tx.Insert(ctx, "large_results", "request_id, sha256, size, content_type", [][]any{{requestID, large.SHA256, size, []byte(large.ContentType)}}); err != nil {
		return false, err
	}
	if _, err := tx.Exec(ctx, `UPDATE requests SET result_bytes = result_bytes + $1 WHERE id = $2`, size, requestID); err != nil {
		return false, err
	}
	return true, addStoredBytes(ctx, tx, size)
}

// Piece is a part of a large result.
type Piece struct {
	// Size is that of the whole result.
	Size        int64
	ContentType string
	Data        []byte
}

// ReadLarge returns some bytes of a stored result from an offset on, or ErrNotFound.
func (l *Ledger) ReadLarge(ctx context.Context, requestID, sha256 string, offset int64) (Piece, error) {
	found, err := sqldb.Select(ctx, l.db, func(p *Piece) []any { return []any{&p.Size, &p.ContentType, &p.Data} }, `
		SELECT size, content_type, (SELECT data FROM large_result_pieces WHERE request_id = $1 AND sha256 = $2 AND first_byte = $3)
		FROM large_results WHERE request_id = $1 AND sha256 = $2`, requestID, sha256, offset-offset%pieceBytes)
	if err != nil {
		return Piece{}, err
	}
	if len(found) == 0 || found[0].Data == nil && offset < found[0].Size {
		return Piece{}, ErrNotFound
	}
	piece := found[0]
	piece.Data = piece.Data[min(int(offset%pieceBytes), len(piece.Data)):]
	return piece, nil
}
