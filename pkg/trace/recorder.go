package trace

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"
)

// Trace is all that a run has reported. Its JSON is a storage format.
type Trace struct {
	Stages  []*Stage         `json:"stages"`
	Plugins map[string]Usage `json:"plugins"`
	Log     []Entry          `json:"log"`
}

// Stage is what one Logger was told.
type Stage struct {
	Name string `json:"name"`
	// Records are the first few of each property, and Counts are of all.
	Records   map[string][]json.RawMessage `json:"records,omitempty"`
	Counts    map[string]int               `json:"counts"`
	Elapsed   time.Duration                `json:"elapsed"`
	Simulated time.Duration                `json:"simulated"`
}

// Usage is what a run would ask of one plugin.
type Usage struct {
	Calls     int `json:"calls"`
	Targets   int `json:"targets"`
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	// RealReads were made, and took Elapsed together.
	RealReads int           `json:"realReads"`
	Elapsed   time.Duration `json:"elapsed"`
	// Simulated is when its last call ended, from the simulated start.
	Simulated time.Duration `json:"simulated"`
}

// Entry is a line of a run's log.
type Entry struct {
	Time    time.Time `json:"time"`
	Level   string    `json:"level"`
	Message string    `json:"message"`
}

// Recorder gathers the Trace of one run in one process.
type Recorder struct {
	maxRecords int

	mu      sync.Mutex
	trace   Trace
	loggers map[string]*Logger
}

type recorderKey struct{}

// Start returns a context in which Of finds loggers. Each keeps maxRecords records per property.
func Start(ctx context.Context, maxRecords int) (context.Context, *Recorder) {
	r := &Recorder{maxRecords: maxRecords, trace: Trace{Plugins: map[string]Usage{}}, loggers: map[string]*Logger{}}
	return context.WithValue(ctx, recorderKey{}, r), r
}

// Of returns a stage's logger. It is nil outside a preview, and for a stage that was not opened.
func Of(ctx context.Context, stage string) *Logger {
	r, _ := ctx.Value(recorderKey{}).(*Recorder)
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.loggers[stage]
}

// Open gives stages their loggers.
func (r *Recorder) Open(stages ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range stages {
		stage := &Stage{Name: name, Records: map[string][]json.RawMessage{In: {}, Out: {}, Error: {}}, Counts: map[string]int{In: 0, Out: 0, Error: 0}}
		r.trace.Stages = append(r.trace.Stages, stage)
		r.loggers[name] = &Logger{recorder: r, stage: stage, bytes: map[string]int{}}
	}
}

// MaxRecords is how many records a property keeps.
func (r *Recorder) MaxRecords() int {
	return r.maxRecords
}

// Infof adds a line to the log. The log is not capped, so it is not for single records.
func (r *Recorder) Infof(format string, args ...any) {
	r.log("INFO", fmt.Sprintf(format, args...))
}

// Warnf is Infof for what may surprise.
func (r *Recorder) Warnf(format string, args ...any) {
	r.log("WARN", fmt.Sprintf(format, args...))
}

func (r *Recorder) log(level, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trace.Log = append(r.trace.Log, Entry{time.Now().UTC().Truncate(time.Millisecond), level, message})
}

func (r *Recorder) use(url string, more Usage) {
	u := r.trace.Plugins[url]
	r.trace.Plugins[url] = Usage{
		Calls: u.Calls + more.Calls, Targets: u.Targets + more.Targets, Succeeded: u.Succeeded + more.Succeeded, Failed: u.Failed + more.Failed,
		RealReads: u.RealReads + more.RealReads, Elapsed: u.Elapsed + more.Elapsed, Simulated: max(u.Simulated, more.Simulated),
	}
}

// Merge takes in what another process has recorded of other stages of the same run.
func (r *Recorder) Merge(other Trace) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, stage := range other.Stages {
		if ours := r.loggers[stage.Name]; ours != nil && stage.Counts[In]+stage.Counts[Out]+stage.Counts[Error] > 0 {
			*ours.stage = *stage
		}
	}
	for url, usage := range other.Plugins {
		r.use(url, usage)
	}
	r.trace.Log = append(r.trace.Log, other.Log...)
}

// Trace is for when the run has ended.
func (r *Recorder) Trace() Trace {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.trace
}
