// Package fleet looks into the copies of many devices, with memory that does not grow with their number.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/yang"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/document"
	"example.com/ncmp/services/config-manager/internal/gateway"
	"example.com/ncmp/services/config-manager/internal/store"
)

const (
	// batchBytes is the data of the devices whose parts are loaded together.
	batchBytes = 4 << 20
	// A batch is in memory compressed, a part at a time as JSON, and as the rows that are made of it.
	batchCopies = 3
	// sharedBytes bounds the rows that a scan remembers for other devices with the same part.
	sharedBytes = 2 << 20
	// rowOverhead is what a row or a remembered part costs beside its text.
	rowOverhead = 64
)

// Scanner is safe for concurrent use.
type Scanner struct {
	Store   *store.Store
	Gateway *gateway.Client
	Memory  *budget.Memory
}

// Scan is one pass over some devices.
type Scan struct {
	Owner     budget.Owner
	Datastore copies.Datastore
	// Choice is nil for the devices that have an active copy.
	Choice         *ncmpv1.DeviceChoice
	WithProperties bool
	// At is 0 for the latest versions. The scan then waits until Settle for those that are about to be read.
	At     copies.Time
	Settle time.Time

	// Plan says what to do with a device that has a version. Its error is why the device is passed over.
	Plan  func(*Device) (Inspection, error)
	Visit func(*Device) error
	// Progress, if it is set, is told after each page of devices.
	Progress func(done, total int) error
}

// Inspection turns some of a device's parts into rows.
type Inspection struct {
	// Parts are names. One that the device lacks is inspected as absent.
	Parts []string
	// Key is the same for inspections that make the same rows of the same part. Without one, rows are not shared.
	Key string
	// Rows emits those of a part, until emit returns false.
	Rows func(part document.Value, emit func([]byte) bool)
}

// Device is one on its way through a scan.
type Device struct {
	Copy       *copies.Copy
	Version    copies.Version
	Properties string
	Schema     *yang.Schema
	Inspection

	// Found is the rows that the inspection has made, unless Unchecked says why there was none.
	Found     []string
	Unchecked string

	// parts has one for each of Parts.
	parts []partKey
}

type partKey struct {
	inspection, moduleSet, name, digest string
}

// A run is a Scan under way.
type run struct {
	Scanner
	Scan
	shared     map[partKey][]string
	sharedSize int
}

// Run visits each device once.
func (s Scanner) Run(ctx context.Context, scan Scan) error {
	r, done := &run{Scanner: s, Scan: scan, shared: map[partKey][]string{}}, 0
	return s.Gateway.Find(ctx, &ncmpv1.FindDevicesRequest{Choice: scan.Choice, WithProperties: scan.WithProperties}, func(page *ncmpv1.FindDevicesResponse) error {
		// A reference that names nothing may be the id of a removed handle, whose copy remains.
		removed := make([]*ncmpv1.Device, len(page.GetUnknown()))
		for i, reference := range page.GetUnknown() {
			removed[i] = &ncmpv1.Device{Id: strings.ReplaceAll(reference, "\x00", "?")}
		}
		for some := range slices.Chunk(append(removed, page.GetDevices()...), 1000) {
			if err := r.page(ctx, some); err != nil {
				return err
			}
		}
		if done += len(removed) + len(page.GetDevices()); scan.Progress == nil {
			return nil
		}
		return scan.Progress(done, int(page.GetTotal()))
	})
}

func (r *run) page(ctx context.Context, found []*ncmpv1.Device) error {
	ids := make([]string, len(found))
	for i, d := range found {
		ids[i] = d.GetId()
	}
	stored, err := r.Store.Settled(ctx, r.Datastore, r.Settle, ids...)
	if err != nil {
		return err
	}
	var batch []*Device
	var size int64
	for i := range stored {
		if r.Choice == nil && !stored[i].Active() {
			continue
		}
		d := &Device{Copy: &stored[i], Version: stored[i].Latest, Properties: found[i].GetProperties()}
		if found[i].GetRegistration() == 0 && !d.Copy.Exists() {
			d.Unchecked = "no handle has this id"
		} else if err := r.plan(ctx, d); err != nil {
			return err
		}
		if batch, size = append(batch, d), size+d.Version.Bytes; size >= batchBytes {
			if err := r.inspectAll(ctx, batch, size); err != nil {
				return err
			}
			batch, size = nil, 0
		}
	}
	return r.inspectAll(ctx, batch, size)
}

func (r *run) plan(ctx context.Context, d *Device) (err error) {
	if d.Version.Number == 0 {
		d.Unchecked = d.Copy.Doubt(copies.Now(), r.Store.Schedule)
		return nil
	}
	if r.At != 0 {
		if d.Version, err = r.Store.VersionAt(ctx, d.Copy, r.At); err != nil || d.Version.Number == 0 {
			d.Unchecked = "it has no version of that time"
			return err
		}
	}
	if d.Schema, err = r.Gateway.Schema(ctx, d.Version.ModuleSet); err != nil {
		return err
	}
	var reason error
	if d.Inspection, reason = r.Plan(d); reason != nil {
		d.Inspection, d.Unchecked = Inspection{}, reason.Error()
	}
	digests := maps.Collect(d.Version.Manifest.Parts())
	for _, name := range d.Parts {
		d.parts = append(d.parts, partKey{d.Key, d.Version.ModuleSet, name, digests[name]})
	}
	return nil
}

func (r *run) inspectAll(ctx context.Context, batch []*Device, size int64) error {
	memory, err := r.Memory.Acquire(ctx, r.Owner, batchCopies*size+sharedBytes)
	if err != nil {
		return err
	}
	defer memory.Release()
	// Only between batches, since the parts whose rows are known are not loaded.
	if r.sharedSize > sharedBytes {
		r.sharedSize = 0
		clear(r.shared)
	}
	var digests []string
	for _, d := range batch {
		for _, part := range d.parts {
			if _, known := r.shared[part]; !known && part.digest != "" {
				digests = append(digests, part.digest)
			}
		}
	}
	parts, err := r.Store.Parts(ctx, digests)
	if err != nil {
		return err
	}
	for _, d := range batch {
		if err := r.inspect(d, parts); errors.Is(err, store.ErrPurged) || errors.Is(err, errTooLarge) {
			d.Found, d.Unchecked = nil, err.Error()
		} else if err != nil {
			return err
		}
		if err := r.Visit(d); err != nil {
			return err
		}
		d.Found = nil
	}
	return nil
}

var errTooLarge = errors.New("what was found in it is larger than NCMP_CONFIG_MAX_COPY_BYTES")

func (r *run) inspect(d *Device, parts store.Parts) error {
	for _, key := range d.parts {
		rows, known := r.shared[key]
		if !known {
			part, err := parts.Open(key.name, key.digest)
			if err != nil {
				return err
			}
			size := 0
			d.Rows(part.In(d.Schema), func(row []byte) bool {
				rows, size = append(rows, string(row)), size+len(row)+rowOverhead
				return len(rows) == 1 || size <= int(r.Gateway.CopyBytes)
			})
			if len(rows) > 1 && size > int(r.Gateway.CopyBytes) {
				return fmt.Errorf("%w, which is %d", errTooLarge, r.Gateway.CopyBytes)
			}
			if d.Key != "" && r.sharedSize <= sharedBytes {
				// The key's texts would keep the whole manifest in memory.
				key.name, key.digest = strings.Clone(key.name), strings.Clone(key.digest)
				r.shared[key], r.sharedSize = rows, r.sharedSize+size+len(key.inspection)+2*rowOverhead
			}
		}
		d.Found = append(d.Found, rows...)
	}
	return nil
}

// AllParts wants each.
func AllParts(string) bool { return true }

// PartsOf lists the names of those of a version that are wanted.
func PartsOf(v copies.Version, wanted func(name string) bool) (names []string) {
	for name := range v.Manifest.Parts() {
		if wanted(name) {
			names = append(names, name)
		}
	}
	return names
}
