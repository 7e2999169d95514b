package stream

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/response-forwarder/internal/streams/order"
)

const hold = 10 * time.Second

var (
	epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	roomy = order.Window{Hold: hold, Skew: time.Minute, MaxRecords: 1 << 20, MaxBytes: 1 << 30}
)

func at(seconds float64) time.Time {
	return epoch.Add(time.Duration(seconds * float64(time.Second)))
}

// An arrival is one record of a simulated partition.
type arrival struct {
	read, happened time.Time
	published      time.Time // read, if zero
	bad            bool
	padding        int
}

// A departure is what became of the arrival with an index.
type departure struct {
	index int
	left  time.Time
	late  bool
}

type outcome struct {
	departures []departure
	letters    []int
	early      int
}

func (o outcome) order() (indexes []int) {
	for _, d := range o.departures {
		indexes = append(indexes, d.index)
	}
	return indexes
}

func (o outcome) late() (indexes []int) {
	for _, d := range o.departures {
		if d.late {
			indexes = append(indexes, d.index)
		}
	}
	return indexes
}

// simulate runs a Pipeline as the engine does, and holds each Output to what is promised of any stream.
func simulate(t *testing.T, window order.Window, arrivals []arrival) (o outcome) {
	const stride = 3 // transactions and compaction leave gaps between offsets
	p := NewPipeline(Stages[int]{
		Decode: func(r kafka.Record) (int, time.Time, error) {
			a := arrivals[r.Offset/stride]
			if a.bad {
				return 0, time.Time{}, errors.New("rubbish")
			}
			return 0, a.happened, nil
		},
		Route: func(to []kafka.Record, _ int, _ time.Time) []kafka.Record { return append(to, kafka.Record{}) },
	}, window, time.Time{})

	settled, oldest, next := make([]bool, len(arrivals)), 0, int64(0)
	settle := func(offset int64) int {
		require.False(t, settled[offset/stride], "a record left twice")
		settled[offset/stride] = true
		return int(offset / stride)
	}
	release := func(now time.Time) {
		for out, some := p.Release(now); some; out, some = p.Release(now) {
			for _, r := range out.Records {
				d := departure{settle(r.Offset), now, r.Header(HeaderLate) == "true"}
				require.LessOrEqual(t, now.Sub(arrivals[d.index].read), window.Hold, "a record waited too long")
				o.departures = append(o.departures, d)
			}
			for _, letter := range out.Letters {
				o.letters = append(o.letters, settle(letter.Origin.Offset))
			}
			for oldest < len(settled) && settled[oldest] {
				oldest++
			}
			require.LessOrEqual(t, out.Next, int64(oldest*stride), "the commit passed a record that is held")
			require.GreaterOrEqual(t, out.Next, max(next, int64((oldest-1)*stride+1)), "the commit lags")
			next, o.early = out.Next, o.early+out.Early
		}
	}
	runUntil := func(end time.Time) {
		for due, holding := p.Due(); holding && due.Before(end); due, holding = p.Due() {
			release(due)
		}
	}
	for i, a := range arrivals {
		runUntil(a.read)
		p.Take([]kafka.Record{{Offset: int64(i * stride), Time: cmp.Or(a.published, a.read), Value: make([]byte, a.padding)}}, a.read)
		release(a.read)
		count, bytes := 0, 0
		for _, since := range arrivals[oldest : i+1] {
			if !since.bad {
				count, bytes = count+1, bytes+since.padding
			}
		}
		require.LessOrEqual(t, count, window.MaxRecords)
		require.LessOrEqual(t, bytes, window.MaxBytes)
	}
	runUntil(epoch.AddDate(1, 0, 0))
	require.Equal(t, len(arrivals), oldest, "a record never left")
	return o
}

func forSeeds(t *testing.T, test func(*testing.T, *rand.Rand)) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func TestAnyStreamWithDisorderWithinTheWindowLeavesSorted(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		// The producer's clock is behind by up to a day, or ahead within the skew.
		offset := []time.Duration{0, -24 * time.Hour, 50 * time.Second}[random.IntN(3)]
		pace, happened := 1+random.IntN(8), epoch
		arrivals := make([]arrival, 1+random.IntN(200))
		for i := range arrivals {
			happened = happened.Add(time.Duration(random.IntN(pace)) * time.Second) // whole seconds make ties
			arrivals[i] = arrival{happened: happened.Add(offset), read: happened.Add(time.Duration(random.Int64N(int64(hold))))}
		}
		slices.SortFunc(arrivals, func(a, b arrival) int { return a.read.Compare(b.read) })

		o := simulate(t, roomy, arrivals)
		assert.True(t, slices.IsSortedFunc(o.order(), func(a, b int) int {
			return cmp.Or(arrivals[a].happened.Compare(arrivals[b].happened), a-b)
		}))
		assert.Empty(t, o.late())
	})
}

func TestAnyStreamAtAllLeavesComplete(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		window := order.Window{Hold: hold * time.Duration(random.IntN(3)), Skew: time.Minute, MaxRecords: 1 + random.IntN(40), MaxBytes: random.IntN(20_000)}
		wildClocks, read := random.IntN(2) == 0, epoch
		arrivals := make([]arrival, 1+random.IntN(200))
		var bad []int
		for i := range arrivals {
			read = read.Add(time.Duration(random.ExpFloat64() * float64(time.Second)))
			times := []time.Time{read, read.Add(-time.Duration(random.Int64N(int64(time.Minute))))}
			if wildClocks {
				times = append(times, time.Time{}, read.AddDate(-400, 0, 0), read.AddDate(7000, 0, 0), read.Add(time.Minute))
			}
			arrivals[i] = arrival{read: read, happened: times[random.IntN(len(times))], bad: random.IntN(10) == 0, padding: random.IntN(1000)}
			if arrivals[i].bad {
				bad = append(bad, i)
			}
		}

		o := simulate(t, window, arrivals)
		assert.Equal(t, bad, o.letters)
		if window.Hold == 0 {
			assert.True(t, slices.IsSorted(o.order()))
			assert.Empty(t, o.late())
		} else if !wildClocks {
			var latest time.Time
			for _, d := range o.departures {
				happened := arrivals[d.index].happened
				require.Equal(t, happened.Before(latest), d.late, "exactly those out of order are marked")
				if !d.late {
					latest = happened
				}
			}
		}
	})
}

func TestOrderAndLateness(t *testing.T) {
	far := epoch.AddDate(500, 0, 0)
	for name, c := range map[string]struct {
		arrivals    []arrival
		order, late []int
	}{
		"a late event is marked and does not wait": {
			[]arrival{{read: at(0), happened: at(0)}, {read: at(11), happened: at(11)}, {read: at(12), happened: at(-1)}},
			[]int{0, 2, 1}, []int{2},
		},
		"the time of the last event that left is not late": {
			[]arrival{{read: at(0), happened: at(0)}, {read: at(11), happened: at(0)}},
			[]int{0, 1}, nil,
		},
		"times that are months apart": {
			[]arrival{{read: at(0), happened: at(0)}, {read: at(1), happened: epoch.AddDate(0, 0, -25)}, {read: at(2), happened: epoch.AddDate(-50, 0, 0)}},
			[]int{2, 1, 0}, nil,
		},
		"without a time, the record's stands in": {
			[]arrival{{read: at(5), happened: at(3)}, {read: at(6), happened: at(1)}, {read: at(7), published: at(2)}},
			[]int{1, 2, 0}, nil,
		},
		"a clock far ahead does not shorten the window of others": {
			[]arrival{{read: at(0), happened: far}, {read: at(9), happened: at(9)}, {read: at(11), happened: at(8)}},
			[]int{0, 2, 1}, nil,
		},
		"a clock a little ahead makes nothing late that happens after": {
			[]arrival{{read: at(0), happened: at(55)}, {read: at(11), happened: at(11)}},
			[]int{0, 1}, nil,
		},
		"a clock that was far ahead, in a backlog": {
			[]arrival{{read: at(0), happened: at(-100), published: at(-9000)}, {read: at(11), happened: at(-8999), published: at(-8999)}},
			[]int{0, 1}, nil,
		},
		"events of a clock far ahead keep their order": {
			[]arrival{{read: at(0), happened: far, published: far}, {read: at(1), happened: far.Add(time.Second), published: far}},
			[]int{0, 1}, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := simulate(t, roomy, c.arrivals)
			assert.Equal(t, c.order, o.order())
			assert.Equal(t, c.late, o.late())
		})
	}
}

func TestATrickleOfOldTimesStarvesNobody(t *testing.T) {
	arrivals := []arrival{{read: at(0), happened: at(0)}}
	for second := 3.0; second < 60; second += 3 {
		arrivals = append(arrivals, arrival{read: at(second), happened: at(-second)})
	}
	assert.Contains(t, simulate(t, roomy, arrivals).departures, departure{index: 0, left: epoch.Add(hold)})
}

func TestAFullBufferReleasesItsEarliest(t *testing.T) {
	arrivals := []arrival{{read: at(5), happened: at(1), padding: 4000}, {read: at(5), happened: at(3), padding: 4000}, {read: at(6), happened: at(2), padding: 4000}}
	for _, window := range []order.Window{{Hold: hold, MaxRecords: 2, MaxBytes: 1 << 20}, {Hold: hold, MaxRecords: 100, MaxBytes: 10_000}} {
		o := simulate(t, window, arrivals)
		assert.Equal(t, []departure{{index: 0, left: at(6)}, {index: 2, left: at(15)}, {index: 1, left: at(15)}}, o.departures)
		assert.Equal(t, 1, o.early)
	}
}

func TestAnOutageDoesNotUseUpTheWindow(t *testing.T) {
	buffer := order.NewBuffer[string](roomy, time.Time{})
	buffer.Add(order.Event[string]{Value: "second", Time: at(0)}, at(0))
	buffer.Postpone(time.Minute)
	_, due := buffer.Next(at(61))
	require.False(t, due)
	buffer.Add(order.Event[string]{Value: "first", Time: at(-1)}, at(61))
	for _, want := range []string{"first", "second"} {
		event, _ := buffer.Next(at(70))
		assert.Equal(t, order.Released[string]{Value: want}, event)
	}
}

func TestALargeFanOutLeavesInBoundedParts(t *testing.T) {
	copies := slices.Repeat([]kafka.Record{{Value: make([]byte, maxOutputBytes/8)}}, 5)
	p := NewPipeline(Stages[int]{
		Decode: func(kafka.Record) (int, time.Time, error) { return 0, time.Time{}, nil },
		Route:  func(to []kafka.Record, _ int, _ time.Time) []kafka.Record { return append(to, copies...) },
	}, order.Window{}, time.Time{})
	p.Take([]kafka.Record{{Offset: 7}, {Offset: 8}, {Offset: 9}}, epoch)
	var parts [][2]int
	for out, some := p.Release(epoch); some; out, some = p.Release(epoch) {
		parts = append(parts, [2]int{len(out.Records), int(out.Next)})
	}
	assert.Equal(t, [][2]int{{10, 9}, {5, 10}}, parts)
}
