// Package copies is the life of a copy: when it is read, and what is known of its age. It does no I/O.
package copies

import (
	"errors"
	"fmt"
	"hash/fnv"
	"time"

	"example.com/ncmp/pkg/backoff"
)

// Datastore says which of a device's data a copy holds.
type Datastore string

// The datastores. Their names are stored.
const (
	Running     Datastore = "running"
	Operational Datastore = "operational"
)

// Priority names the queue in which a copy waits for its plugin.
type Priority string

// The queues of a plugin share its calls, so that neither a whole fleet nor dead devices hold a change up.
const (
	Urgent Priority = "urgent"
	Bulk   Priority = "bulk"
	Retry  Priority = "retry"
)

// recheckIntervals is how many of the shortest intervals pass before a second read.
const recheckIntervals = 15

// Schedule says how often devices are read.
type Schedule struct {
	Interval    time.Duration `envconfig:"NCMP_CONFIG_REFRESH_INTERVAL" default:"6h"`
	MinInterval time.Duration `envconfig:"NCMP_CONFIG_MIN_INTERVAL" default:"2s"`
}

// Validate refuses a schedule that the shortest interval would forbid.
func (s Schedule) Validate() error {
	if s.Interval < max(s.MinInterval, time.Second) {
		return errors.New("NCMP_CONFIG_REFRESH_INTERVAL must be at least 1s, and at least NCMP_CONFIG_MIN_INTERVAL")
	}
	return nil
}

// next is the device's own moment in each interval, at least half of one after a read.
func (s Schedule) next(handleID string, read Time) Time {
	hash := fnv.New64a()
	hash.Write([]byte(handleID))
	interval := s.Interval.Milliseconds()
	earliest := int64(read) + interval/2
	return Time(earliest + (int64(hash.Sum64()%uint64(interval))+interval-earliest%interval)%interval)
}

// Horizon is the latest time for which the schedule sets a read.
func (s Schedule) Horizon(now Time) Time {
	return now.Add(s.Interval * 3 / 2)
}

// Device is what a copy needs to know of its handle.
type Device struct {
	Registration      int64
	Plugin, ModuleSet string
}

// Copy is one handle's data in one datastore.
type Copy struct {
	Datastore Datastore
	HandleID  string
	Device
	// OnDemand says that a client has asked for it, so that it is kept without a definition.
	OnDemand bool
	// RetiredAt is when it stopped being kept current, or 0.
	RetiredAt Time
	Latest    Version

	// TriedAt is the start of the last read. Failure says why that failed, and Failures how many have in a row.
	TriedAt  Time
	Failure  string
	Failures int

	// Marks counts the reasons to read it that have come. The other two are its value before the last read, and the last that succeeded.
	Marks, MarksTried, MarksRead int64
	// ChangedAt is the time of the last change that is known.
	ChangedAt Time
	// RecheckAt is when it is read once more, for a write that may land late.
	RecheckAt Time

	DueAt    Time
	Priority Priority
}

// Exists is false for a copy that is not stored.
func (c *Copy) Exists() bool {
	return c.Marks > 0
}

// Active tells whether it is kept current.
func (c *Copy) Active() bool {
	return c.Exists() && c.RetiredAt == 0
}

// Keep makes it active for a device. If it was not, or the device is no longer the same, it is read soon.
func (c *Copy) Keep(device Device, now Time) {
	if !c.Active() || c.Registration != device.Registration || c.ModuleSet != device.ModuleSet {
		c.ChangedAt = now
		c.Ask(now, Bulk)
	}
	c.Device, c.RetiredAt = device, 0
}

// Retire ends its reads.
func (c *Copy) Retire(now Time) {
	c.RetiredAt, c.OnDemand = now, false
}

// Ask has it read at a time, or earlier.
func (c *Copy) Ask(at Time, priority Priority) {
	if !c.Active() || at < c.DueAt {
		c.DueAt, c.Priority = at, priority
	} else if priority == Urgent {
		c.Priority = priority
	}
	if c.Marks++; c.Failures > 0 {
		c.Priority = Retry
	}
}

// NoteChange has it read again, but not more often than the schedule allows.
func (c *Copy) NoteChange(at, now Time, s Schedule) {
	c.ChangedAt = max(c.ChangedAt, at)
	c.Ask(max(now, c.TriedAt.Add(s.MinInterval)), Urgent)
}

// NoteUnknownWrite has it read a second time, since a write whose outcome is unknown may still be on its way.
func (c *Copy) NoteUnknownWrite(now Time, s Schedule) {
	c.RecheckAt = now.Add(recheckIntervals * s.MinInterval)
}

// Reading is how a read of a copy ended.
type Reading struct {
	// Of is the copy as it was before the read began.
	Of                Copy
	Started, Finished Time
	// Failure is empty if the read gave the Manifest.
	Failure  string
	Manifest Manifest
	Bytes    int64
}

// Apply takes a reading in, unless a later one has been. It tells whether there is a new version.
func (c *Copy) Apply(r Reading, s Schedule) (changed bool) {
	if !c.Active() || r.Started <= c.TriedAt || r.Of.Latest.Manifest != c.Latest.Manifest {
		return false
	}
	c.TriedAt, c.MarksTried, c.Failure = r.Started, max(c.MarksTried, r.Of.Marks), r.Failure
	if r.Failure != "" {
		c.Failures++
		retries := backoff.Policy{Min: 2 * s.MinInterval, Max: max(2*s.MinInterval, min(s.Interval, 15*time.Minute))}
		c.DueAt, c.Priority = r.Finished.Add(retries.Delay(c.Failures)), Retry
	} else {
		if changed = r.Manifest != c.Latest.Manifest; changed {
			c.Latest = Version{Number: c.Latest.Number + 1, At: max(r.Finished, c.Latest.At+1), Manifest: r.Manifest, Bytes: r.Bytes}
		}
		c.Latest.ReadAt, c.Latest.ModuleSet, c.MarksRead, c.Failures = r.Started, r.Of.ModuleSet, c.MarksTried, 0
		c.DueAt, c.Priority = s.next(c.HandleID, r.Started), Bulk
		if c.RecheckAt > r.Started {
			c.DueAt = min(c.DueAt, c.RecheckAt)
		}
	}
	if c.Marks > c.MarksTried { // which came during the read
		c.DueAt = r.Started.Add(s.MinInterval)
		if c.Failures == 0 {
			c.Priority = Urgent
		}
	}
	return changed
}

// Stale tells whether a change is known that the last read may have missed.
func (c *Copy) Stale() bool {
	return c.Marks > c.MarksRead && c.ChangedAt >= c.Latest.ReadAt
}

// Doubt says why the copy cannot stand for its device now. It is empty for one that is fresh.
func (c *Copy) Doubt(now Time, s Schedule) string {
	switch {
	case c.Failure != "":
		return "the last read failed: " + c.Failure
	case !c.Exists():
		return "it has no copy"
	case c.Latest.Number == 0:
		return "it has not been read yet"
	case !c.Active():
		return "its copy is no longer kept current"
	case c.Stale():
		return "it has changed since it was read"
	case c.Latest.ReadAt.Add(2*s.Interval) < now:
		return fmt.Sprintf("its copy is older than %v", 2*s.Interval)
	}
	return ""
}

// Age goes with every answer from a copy.
type Age struct {
	HandleID string `json:"cmHandleId"`
	Version  int    `json:"version,omitzero"`
	ReadAt   Time   `json:"readAt,omitzero"`
	Stale    bool   `json:"stale"`
	// Failure is that of the last read, at FailedAt.
	Failure   string `json:"failure,omitzero"`
	FailedAt  Time   `json:"failedAt,omitzero"`
	RetiredAt Time   `json:"retiredAt,omitzero"`
}

// AgeOf describes one of the copy's versions. An earlier one is stale, since a change has come.
func (c *Copy) AgeOf(v Version) Age {
	age := Age{HandleID: c.HandleID, Version: v.Number, ReadAt: v.ReadAt, Stale: c.Stale() || v.Number < c.Latest.Number, RetiredAt: c.RetiredAt}
	if c.Failure != "" {
		age.Failure, age.FailedAt = c.Failure, c.TriedAt
	}
	return age
}

// Age describes the latest version.
func (c *Copy) Age() Age {
	return c.AgeOf(c.Latest)
}
