package copies

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var schedule = Schedule{Interval: time.Hour, MinInterval: 2 * time.Second}

func readAt(c *Copy, started Time, manifest Manifest) Reading {
	return Reading{Of: *c, Started: started, Finished: started + 100, Manifest: manifest}
}

func copied(t *testing.T) *Copy {
	c := &Copy{HandleID: "h"}
	assert.Equal(t, "it has no copy", c.Doubt(0, schedule))
	c.Keep(Device{Registration: 1}, 500)
	assert.Equal(t, "it has not been read yet", c.Doubt(1000, schedule))
	require.True(t, c.Apply(readAt(c, 1000, "a"), schedule))
	require.Empty(t, c.Doubt(2000, schedule))
	return c
}

func TestAChangeDuringAReadLeavesTheCopyStale(t *testing.T) {
	c := copied(t)
	c.NoteChange(1500, 1600, schedule)
	assert.Equal(t, []any{true, Time(3000), Urgent}, []any{c.Stale(), c.DueAt, c.Priority})

	reading := readAt(c, 3000, "b")
	c.NoteChange(3050, 3060, schedule)
	require.True(t, c.Apply(reading, schedule))
	assert.Equal(t, []any{true, Time(5000), Urgent}, []any{c.Stale(), c.DueAt, c.Priority})

	assert.False(t, c.Apply(readAt(c, 5000, "b"), schedule))
	assert.Equal(t, Version{Number: 2, At: 3100, ReadAt: 5000, Manifest: "b"}, c.Latest)
	assert.Equal(t, []any{false, Bulk}, []any{c.Stale(), c.Priority})
}

func TestALateReportOfAChangeThatWasReadIsReadAgainButNotStale(t *testing.T) {
	c := copied(t)
	c.NoteChange(900, 4000, schedule)
	assert.Equal(t, []any{false, Time(4000)}, []any{c.Stale(), c.DueAt})
}

func TestAFailedReadKeepsTheCopyAndBacksOff(t *testing.T) {
	c := copied(t)
	c.NoteChange(1500, 1600, schedule)
	var pause Time
	for range 12 {
		reading := readAt(c, c.DueAt, "")
		reading.Failure = "down"
		require.False(t, c.Apply(reading, schedule))
		pause = c.DueAt - reading.Finished
	}
	assert.InDelta(t, 15*60_000, int(pause), 15*60_000/4)
	assert.Equal(t, Age{HandleID: "h", Version: 1, ReadAt: 1000, Stale: true, Failure: "down", FailedAt: c.TriedAt}, c.Age())
	assert.Equal(t, "the last read failed: down", c.Doubt(c.DueAt, schedule))

	c.Apply(readAt(c, c.DueAt, "a"), schedule)
	assert.Empty(t, c.Doubt(c.TriedAt, schedule))
	assert.Equal(t, "its copy is older than 2h0m0s", c.Doubt(c.TriedAt.Add(3*time.Hour), schedule))
}

func TestAReadThatWasOvertakenIsDropped(t *testing.T) {
	c := copied(t)
	earlier, later, unaware := readAt(c, 3000, "b"), readAt(c, 4000, "c"), readAt(c, 5000, "d")
	require.True(t, c.Apply(later, schedule))
	before := *c
	assert.False(t, c.Apply(earlier, schedule) || c.Apply(unaware, schedule))
	assert.Equal(t, before, *c)
}

func TestANewRegistrationOrModuleSetIsReadAgain(t *testing.T) {
	for device, stale := range map[Device]bool{{Registration: 1, Plugin: "moved"}: false, {Registration: 2}: true, {Registration: 1, ModuleSet: "new"}: true} {
		c := copied(t)
		c.Keep(device, 5000)
		assert.Equal(t, stale, c.Stale() && c.DueAt == 5000, device)
	}
}

func TestReadsThatWereMadeTogetherAreSpreadOverTheInterval(t *testing.T) {
	const devices, hour = 6000, 3600_000
	perMinute := map[Time]int{}
	for i := range devices {
		id := "device-" + strconv.Itoa(i)
		next := schedule.next(id, 10*hour)
		require.True(t, next >= 10*hour+hour/2 && next < schedule.Horizon(10*hour))
		require.Equal(t, next+hour, schedule.next(id, next+5000))
		perMinute[next/60_000]++
	}
	for _, reads := range perMinute {
		assert.InDelta(t, devices/60, reads, 50)
	}
}

func TestAWriteOfUnknownOutcomeIsReadForTwice(t *testing.T) {
	c := copied(t)
	c.NoteChange(4000, 4000, schedule)
	c.NoteUnknownWrite(4000, schedule)
	c.Apply(readAt(c, 4000, "a"), schedule)
	require.Equal(t, Time(34_000), c.DueAt)
	c.Apply(readAt(c, 34_000, "b"), schedule)
	assert.Greater(t, c.DueAt, Time(30*60_000))
}
