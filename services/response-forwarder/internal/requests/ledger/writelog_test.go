package ledger

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/ncmp/pkg/events"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

func TestTheWriteLogHasWhatMayHaveChangedADevice(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		list := func(after int64) (writes []string, page *ncmpv1.ListWritesResponse) {
			page, err := r.ListWrites(t.Context(), after)
			require.NoError(t, err)
			for _, w := range page.GetWrites() {
				writes = append(writes, fmt.Sprint(w.GetHandleId(), " ", w.GetOwner(), " ", w.GetComment(), " ", w.GetUnknown()))
			}
			return writes, page
		}
		synchronous := func(device, options string, code events.Code) *ncmpv1.SynchronousWrite {
			return &ncmpv1.SynchronousWrite{
				RequestId: uuid.NewString(), Owner: "bob", Comment: "why", HandleId: device, Reference: "alias", Operation: dmiv1.WriteOperation_WRITE_OPERATION_PATCH,
				Resource: &dmiv1.Resource{Options: options}, Code: string(code), Started: timestamppb.New(r.now), Finished: timestamppb.New(r.now),
			}
		}
		r.accept("ann", write("1", "done"))
		r.succeed(r.claimWrites(plugin))
		require.NoError(t, r.RecordWrites(t.Context(), []*ncmpv1.SynchronousWrite{
			synchronous("direct", "(validate-only=false)", events.Success), synchronous("tried", "(validate-only=true)", events.Success), synchronous("refused", "", "123"),
		}))
		r.accept("ann", write("1", "abandoned"))
		r.claimWrites(plugin)
		require.NoError(t, r.AbandonWrites(t.Context(), r.now.Add(time.Minute)))

		writes, page := list(0)
		assert.Equal(t, []string{"done ann  false", "direct bob why false", "abandoned ann  true"}, writes)
		assert.Equal(t, []any{int64(3), false, false}, []any{page.GetCursor(), page.GetMore(), page.GetMissed()})
		for after, missed := range map[int64]bool{-1: true, 3: false, 4: true} {
			writes, page := list(after)
			assert.Equal(t, []any{0, int64(3), missed}, []any{len(writes), page.GetCursor(), page.GetMissed()}, after)
		}

		require.NoError(t, r.purge(t.Context(), r.now.Add(30*time.Second)))
		writes, page = list(0)
		assert.Equal(t, []string{"abandoned ann  true"}, writes)
		assert.True(t, page.GetMissed())
	})
}
