// Package trace is what a preview's stages report to: their records, logs and
// metrics. It knows nothing of programs, and does nothing outside a preview.
package trace

import (
	"encoding/json"
	"strings"
	"time"
)

// The properties that every Logger has.
const (
	In    = "records.in"
	Out   = "records.out"
	Error = "records.error"
)

const (
	maxPropertyBytes = 4 << 20
	maxRecordBytes   = 256 << 10
	// startBytes is what is kept of a larger record.
	startBytes = 4 << 10
)

// Logger is one stage's debug logger. It is safe for concurrent use. Outside a
// preview it is nil, and its methods then do nothing.
type Logger struct {
	recorder *Recorder
	stage    *Stage
	bytes    map[string]int
}

// Name is that of the stage.
func (l *Logger) Name() string {
	if l == nil {
		return ""
	}
	return l.stage.Name
}

// Enabled tells whether anybody will see what is logged.
func (l *Logger) Enabled() bool {
	return l != nil
}

// Info counts a record under a property, and keeps it as JSON if there is room.
// value is called only then: a plain argument would be allocated in any case.
func (l *Logger) Info(property string, value func() any) {
	if l == nil {
		return
	}
	var record json.RawMessage
	if l.Room(property) > 0 {
		record = encode(value())
	}
	l.recorder.mu.Lock()
	defer l.recorder.mu.Unlock()
	if l.stage.Counts[property]++; record != nil && l.room(property) > 0 {
		l.stage.Records[property] = append(l.stage.Records[property], record)
		l.bytes[property] += len(record)
	}
}

// Room is how many more records a property keeps at most.
func (l *Logger) Room(property string) int {
	if l == nil {
		return 0
	}
	l.recorder.mu.Lock()
	defer l.recorder.mu.Unlock()
	return l.room(property)
}

func (l *Logger) room(property string) int {
	if l.bytes[property] >= maxPropertyBytes {
		return 0
	}
	return l.recorder.maxRecords - len(l.stage.Records[property])
}

// Time adds the time that work takes to the stage's.
func (l *Logger) Time(work func()) {
	start := time.Now()
	work()
	l.Discount(-time.Since(start))
}

// Discount takes off the stage's time what another stage has spent within it.
func (l *Logger) Discount(elapsed time.Duration) {
	if l != nil {
		l.recorder.mu.Lock()
		defer l.recorder.mu.Unlock()
		l.stage.Elapsed -= elapsed
	}
}

// Reach notes that the stage was at work so long after the simulated start.
func (l *Logger) Reach(simulated time.Duration) {
	if l != nil {
		l.recorder.mu.Lock()
		defer l.recorder.mu.Unlock()
		l.stage.Simulated = max(l.stage.Simulated, simulated)
	}
}

// Plugin adds to a plugin's measures.
func (l *Logger) Plugin(url string, more Usage) {
	if l != nil {
		l.recorder.mu.Lock()
		defer l.recorder.mu.Unlock()
		l.recorder.use(url, more)
	}
}

func encode(value any) json.RawMessage {
	record, err := json.Marshal(value)
	if err != nil {
		record, _ = json.Marshal(map[string]string{"unprintable": err.Error()})
	}
	if len(record) > maxRecordBytes {
		record, _ = json.Marshal(map[string]any{"truncated": true, "bytes": len(record), "start": strings.ToValidUTF8(string(record[:startBytes]), "")})
	}
	return record
}
