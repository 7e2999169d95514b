package copies

import (
	"crypto/sha256"
	"encoding/base64"
	"iter"
	"time"
	"unsafe"

	"github.com/tidwall/gjson"

	"example.com/ncmp/services/config-manager/internal/document"
)

// Time is in Unix milliseconds. Zero means never.
type Time int64

// At converts a time.
func At(t time.Time) Time { return Time(t.UnixMilli()) }

// Now is the time of this replica's clock.
func Now() Time { return At(time.Now()) }

// Add returns a later time, or with a negative duration an earlier one.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// Time converts it back.
func (t Time) Time() time.Time { return time.UnixMilli(int64(t)).UTC() }

// String is RFC 3339's form, in UTC.
func (t Time) String() string { return t.Time().Format("2006-01-02T15:04:05.000Z") }

// MarshalText gives String.
func (t Time) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// Version is data that a device has held.
type Version struct {
	// Number counts from 1, and is 0 before the first read.
	Number int
	// At is the end of the first read that found it, and ReadAt the start of the last.
	At, ReadAt Time
	// ModuleSet has the modules by which its JSON was made canonical.
	ModuleSet string
	Manifest  Manifest
	// Bytes is the size of that JSON.
	Bytes int64
}

// Manifest is a JSON object with the digest of each part, sorted by name. It is a storage format.
type Manifest string

// Digest is the address of a part's JSON. It is a storage format.
func Digest(json string) string {
	sum := sha256.Sum256(unsafe.Slice(unsafe.StringData(json), len(json)))
	return base64.RawURLEncoding.EncodeToString(sum[:16])
}

// ManifestOf also returns each part's JSON, by its digest.
func ManifestOf(parts []document.Part) (Manifest, map[string]string) {
	manifest, contents := []byte("{"), make(map[string]string, len(parts))
	for i, part := range parts {
		if i > 0 {
			manifest = append(manifest, ',')
		}
		digest := Digest(part.JSON)
		manifest, contents[digest] = document.AppendString(append(document.AppendString(manifest, part.Name), ':'), digest), part.JSON
	}
	return Manifest(append(manifest, '}')), contents
}

// Parts yields the name and the digest of each.
func (m Manifest) Parts() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		gjson.Parse(string(m)).ForEach(func(name, digest gjson.Result) bool { return yield(name.Str, digest.Str) })
	}
}

// Without returns, once each, the digests that another manifest lacks.
func (m Manifest) Without(other Manifest) (digests []string) {
	seen := map[string]bool{}
	for _, digest := range other.Parts() {
		seen[digest] = true
	}
	for _, digest := range m.Parts() {
		if !seen[digest] {
			seen[digest], digests = true, append(digests, digest)
		}
	}
	return digests
}
