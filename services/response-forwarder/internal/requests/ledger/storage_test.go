package ledger

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

func TestKeptResultsCrowdOutNeitherClientsNorWrites(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		const size = 100 << 10
		fill := func(owner string) (last *request.Request, kept int) {
			for more := 1; more > 0; kept += more {
				next := r.accept(owner, read("a", "b", "c"))
				if more = r.finish(next, size); more > 0 {
					last = next
				}
			}
			return last, kept
		}
		hoard, kept := fill("greedy")
		assert.Equal(t, 62, kept, "8/9 of the 7/8 that results may have")
		_, kept = fill("other")
		assert.Equal(t, 7, kept)
		fill("")
		assert.EqualValues(t, 70*size, r.storedBytes())
		r.accept("greedy", write(strings.Repeat("x", size), "a"))

		tooMuch := r.entry(&ncmpv1.SubmitRequest{}, write(strings.Repeat("x", 10*size), "a"))
		r.offer(tooMuch)
		assert.ErrorIs(t, tooMuch.Refusal, ErrStorageFull)

		for range 2 {
			require.NoError(t, r.Delete(t.Context(), hoard, r.now))
			assert.EqualValues(t, 69*size, r.storedBytes())
		}
		require.NoError(t, r.purge(t.Context(), r.now.Add(-time.Hour)))
		assert.EqualValues(t, 68, r.number(`SELECT COUNT(*) FROM kept_results`))
		require.NoError(t, r.purge(t.Context(), r.now.Add(time.Hour)))
		assert.EqualValues(t, size, r.storedBytes(), "the running write's")
	})
}

func TestAKeyOutlastsAMessageFromAClockThatIsAhead(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		entry := r.entry(&ncmpv1.SubmitRequest{Sent: timestamppb.New(r.now.Add(time.Hour))}, read("a"))
		r.offer(entry)
		r.finish(entry.Request, 0)
		for _, remaining := range []int{1, 0} {
			r.now = r.now.Add(40 * time.Minute)
			require.NoError(t, r.purge(t.Context(), r.now))
			assert.EqualValues(t, remaining, r.number(`SELECT COUNT(*) FROM requests`))
		}
	})
}

func TestAListByHandlePassesAnyNumberOfOtherBatches(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		var entries []*Entry
		var want []string
		for i := range maxScannedRequests + 100 {
			devices := []string{"ab", "A"}
			if i%400 == 0 || i > maxScannedRequests+90 {
				devices = [][]string{{"a"}, {"b", "a"}, {"a", "a"}}[len(want)%3]
			}
			entries = append(entries, r.entry(&ncmpv1.SubmitRequest{Owner: fmt.Sprint(i % 2)}, read(devices...)))
			if devices[len(devices)-1] == "a" && i%2 == 0 {
				want = append([]string{entries[i].Request.ID}, want...)
			}
		}
		r.offer(entries...)
		for owner, count := range map[string]int{"0": len(want), "": len(want) + 5} {
			for _, limit := range []int{2, 100} {
				var found []string
				for after, more := (*Place)(nil), true; more; more = after != nil {
					page, next, err := r.List(t.Context(), &ncmpv1.ListRequestsRequest{HandleId: "a", Owner: owner}, after, limit)
					require.NoError(t, err)
					for _, status := range page {
						found = append(found, status.GetRequestId())
					}
					after = next
				}
				assert.Len(t, found, count)
				assert.Subset(t, found, want)
			}
		}
	})
}

func TestABatchIsListedByAHandleWhoseIDNeedsEscapes(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		ids := []string{"R&D<1>", `"a\b"`, "é\u2028\t"}
		batch := r.accept("", read(ids...))
		for _, id := range ids {
			page, _, err := r.List(t.Context(), &ncmpv1.ListRequestsRequest{HandleId: id}, nil, 10)
			require.NoError(t, err)
			require.Len(t, page, 1, id)
			assert.Equal(t, batch.ID, page[0].GetRequestId())
		}
	})
}
