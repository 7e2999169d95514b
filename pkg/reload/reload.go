// Package reload keeps a value in step with the files that it is made from.
package reload

import (
	"bytes"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

// interval is how long a value is used before its files are looked at again.
const interval = time.Second

// Value is safe for concurrent use.
type Value[T any] struct {
	log     zerolog.Logger
	paths   []string
	read    func(path string) ([]byte, error)
	parse   func(contents [][]byte) (*T, error)
	current atomic.Pointer[T]

	mu       sync.Mutex
	looked   time.Time
	contents [][]byte
	fault    string
}

// New reads the files, and fails if they are unusable. An empty path gives parse a nil content.
func New[T any](log zerolog.Logger, parse func(contents [][]byte) (*T, error), paths ...string) (*Value[T], error) {
	return NewReading(log, os.ReadFile, parse, paths...)
}

// NewReading is New with another way to read a path, as for one that stands for several files.
func NewReading[T any](
	log zerolog.Logger, read func(path string) ([]byte, error), parse func(contents [][]byte) (*T, error), paths ...string,
) (*Value[T], error) {
	v := &Value[T]{log: log, paths: paths, read: read, parse: parse, looked: time.Now()}
	_, err := v.load()
	return v, err
}

// Get returns the latest good value. So a certificate that is replaced a moment before its key does no harm.
func (v *Value[T]) Get() *T {
	if v.mu.TryLock() {
		defer v.mu.Unlock()
		if time.Since(v.looked) >= interval {
			v.looked = time.Now()
			v.report(v.load())
		}
	}
	return v.current.Load()
}

// load compares contents, since Kubernetes swaps a link and a copy may keep its time.
func (v *Value[T]) load() (changed bool, err error) {
	contents := make([][]byte, len(v.paths))
	for i, path := range v.paths {
		if path == "" {
			continue
		}
		if contents[i], err = v.read(path); err != nil {
			return false, err
		}
	}
	if slices.EqualFunc(contents, v.contents, bytes.Equal) {
		return false, nil
	}
	value, err := v.parse(contents)
	if err != nil {
		return false, err
	}
	v.contents = contents
	v.current.Store(value)
	return true, nil
}

func (v *Value[T]) report(changed bool, err error) {
	if err == nil {
		if v.fault = ""; changed {
			v.log.Info().Strs("files", v.paths).Msg("reloaded")
		}
	} else if err.Error() != v.fault {
		v.fault = err.Error()
		v.log.Error().Err(err).Strs("files", v.paths).Msg("cannot reload; what was read before stays in force")
	}
}
