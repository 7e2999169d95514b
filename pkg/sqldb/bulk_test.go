package sqldb

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachRowGetsItsOwnValuesHoweverManyShareAStatement(t *testing.T) {
	grow := NewUpdate("items", "name", "size, note", "size + added, given_note", "added integer", "given_note text")
	onBoth(t, func(t *testing.T, db *DB) {
		for _, count := range []int{0, 1, 2, 13, copyThreshold - 1, copyThreshold, 4*rowsPerUpdate + 1} {
			var rows, changes [][]any
			var want []string
			for i := range count {
				name := fmt.Sprintf("%d/%03d", count, i)
				rows = append(rows, []any{name, i})
				switch i % 3 {
				case 0:
					changes, want = append(changes, []any{name, 1000, "of " + name}), append(want, fmt.Sprint(i+1000, " of ", name))
				case 1:
					changes, want = append(changes, []any{name, i, nil}), append(want, fmt.Sprint(2*i, " none"))
				default:
					want = append(want, fmt.Sprint(i, " none"))
				}
			}
			require.NoError(t, insert(t.Context(), db, rows...))
			require.NoError(t, db.Tx(t.Context(), func(ctx context.Context, tx *Tx) error {
				return tx.Update(ctx, grow, append(changes, []any{"missing", 1, nil}))
			}))
			found, err := Column[string](t.Context(), db, `SELECT size || ' ' || COALESCE(note, 'none') FROM items WHERE name LIKE $1 ORDER BY name`, fmt.Sprint(count, "/%"))
			require.NoError(t, err)
			assert.Equal(t, want, found)
		}
	})
}
