package driver

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/service"
)

const (
	queuedJobs = 16
	// keptJobs are in memory only.
	keptJobs = 100
)

// Jobs runs data jobs that write, one at a time.
type Jobs struct {
	driver Driver
	queue  chan *job

	mu   sync.Mutex
	kept []*job
}

type job struct {
	id, producer string
	operations   []patchItem
	// status and results need Jobs.mu.
	status  string
	results []operationResult
}

type operationResult struct {
	ID    string `json:"operationId"`
	Error string `json:"error,omitempty"`
}

// NewJobs returns Jobs that are worked off while Run is running.
func NewJobs(d Driver) *Jobs {
	return &Jobs{driver: d, queue: make(chan *job, queuedJobs)}
}

// Mount adds the routes.
func (j *Jobs) Mount(e *echo.Echo) {
	const subJob = "/dmi/v1/cmwriteJob/dataProducer/:producer/dataProducerJob/:id"
	e.POST("/dmi/v1/cmwriteJob", j.accept)
	e.GET(subJob+"/status", func(c echo.Context) error { return j.show(c, false) })
	e.GET(subJob+"/result", func(c echo.Context) error { return j.show(c, true) })
}

func (j *Jobs) accept(c echo.Context) error {
	var body struct {
		DataProducerID string
		Data           []patchItem
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	accepted := &job{id: uuid.NewString(), producer: body.DataProducerID, operations: body.Data, status: "RUNNING"}
	j.mu.Lock()
	defer j.mu.Unlock()
	select {
	case j.queue <- accepted:
	default:
		return plugin.NotSent(plugin.Errorf(http.StatusTooManyRequests, "%d data jobs are waiting", queuedJobs))
	}
	j.kept = append(slices.Clone(j.kept[max(0, len(j.kept)+1-keptJobs):]), accepted)
	return c.JSON(http.StatusOK, map[string]string{"subJobId": accepted.id})
}

func (j *Jobs) show(c echo.Context, withResults bool) error {
	j.mu.Lock()
	i := slices.IndexFunc(j.kept, func(kept *job) bool {
		return kept.id == service.PathParam(c, "id") && kept.producer == service.PathParam(c, "producer")
	})
	var found job
	if i >= 0 {
		found = *j.kept[i]
	}
	j.mu.Unlock()
	switch {
	case i < 0:
		return plugin.Errorf(http.StatusNotFound, "there is no such data job")
	case withResults:
		return c.JSON(http.StatusOK, map[string]any{"status": found.status, "results": append([]operationResult{}, found.results...)})
	}
	return c.JSON(http.StatusOK, map[string]string{"status": found.status})
}

// Run drops the jobs that are unfinished when ctx ends.
func (j *Jobs) Run(ctx context.Context) {
	for {
		select {
		case next := <-j.queue:
			j.run(ctx, next)
		case <-ctx.Done():
			return
		}
	}
}

// run goes on after an operation that fails.
func (j *Jobs) run(ctx context.Context, running *job) {
	status, results := "FINISHED", make([]operationResult, 0, len(running.operations))
	for _, item := range running.operations {
		o, err := locate(item.Path)
		if err == nil {
			_, err = j.driver.editObjects(ctx, o.device, o.edit(item.Op, item.Value))
		}
		if ctx.Err() != nil {
			return
		}
		result := operationResult{ID: item.OperationID}
		if err != nil {
			status, result.Error = "PARTIALLY_FAILED", err.Error()
		}
		results = append(results, result)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	running.status, running.results, running.operations = status, results, nil
}
