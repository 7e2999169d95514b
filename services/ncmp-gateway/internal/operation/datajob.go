package operation

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/calls"
	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/audit"
	"example.com/ncmp/services/ncmp-gateway/internal/datajob"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

const (
	writeJobPath = "/dmi/v1/cmwriteJob"
	// subJobsAtOnce is for each plugin. A sub-job can be large, and plugins of ONAP's kind serve few calls at once.
	subJobsAtOnce        = 8
	maxSubJobAnswerBytes = 16 << 10
)

// SubJobOutcome says whether a producer has taken its part of a job.
type SubJobOutcome struct {
	inventory.Producer
	Operations int
	// Code is that of a write. With a success comes the plugin's SubJobID, and with any other Details.
	Code              events.Code
	SubJobID, Details string
}

// WriteJob sends each producer its part of a job, once and in parallel. An error means that nothing was sent.
func (s *Service) WriteJob(ctx context.Context, job datajob.Write, memory *budget.Buffer) (outcomes []SubJobOutcome, err error) {
	defer func() { auditJob(ctx, job, outcomes) }()
	if err := cmp.Or(s.authorise(ctx, true), access.From(ctx).CheckTopic(job.Destination)); err != nil {
		return nil, err
	}
	if !s.Policy.AllowsDataJobs() {
		return nil, problem.New(http.StatusConflict, "Data jobs may not write",
			"The policy executor cannot check them. NCMP_POLICY_DATA_JOBS=allow lets them pass unchecked, as in ONAP.")
	}
	if err := s.Inventory.CatchUp(ctx); err != nil {
		return nil, err
	}
	subJobs, cost, err := job.Split(s.Inventory.Holder)
	if err != nil {
		return nil, err
	}
	if memory.Grow(ctx, cost, memoryTimeout) != nil {
		return nil, problem.NoMemory()
	}
	outcomes = make([]SubJobOutcome, len(subJobs))
	byPlugin := map[string][]int{}
	for i, subJob := range subJobs {
		byPlugin[subJob.Plugin] = append(byPlugin[subJob.Plugin], i)
	}
	var plugins sync.WaitGroup
	for _, indexes := range byPlugin {
		plugins.Go(func() {
			var sends errgroup.Group
			sends.SetLimit(subJobsAtOnce)
			for _, i := range indexes {
				sends.Go(func() error {
					outcomes[i] = s.sendSubJob(ctx, job, subJobs[i])
					return nil
				})
			}
			_ = sends.Wait() // none fails
		})
	}
	plugins.Wait()
	return outcomes, nil
}

func (s *Service) sendSubJob(ctx context.Context, job datajob.Write, subJob *datajob.SubJob) SubJobOutcome {
	outcome := SubJobOutcome{Producer: subJob.Producer, Operations: len(subJob.Operations), Code: events.NotResponding}
	if !dmi.IsREST(subJob.Plugin) {
		outcome.Details = "only a REST plugin takes data jobs"
		return outcome
	}
	limits, done := s.Calls.Use(subJob.Plugin)
	defer done()
	slot, err := acquire(ctx, limits.Fixed, budget.Owner{Client: access.From(ctx).Name(), Request: service.RequestID(ctx)}, s.PluginCalls.Timeout)
	defer slot.Release()
	body, unencodable := job.Body(subJob)
	if err := cmp.Or(err, unencodable); err != nil {
		outcome.Details = err.Error()
		return outcome
	}
	answer, err := s.Plugins.CallRaw(dmi.DiscardingAbove(ctx, maxSubJobAnswerBytes), subJob.Plugin, "data_job",
		dmi.RawCall{Method: http.MethodPost, Target: writeJobPath + destinationQuery(job.Destination), Body: body})
	failure := answer.Failure()
	if err != nil {
		failure = dmi.AsError(err)
	}
	var taken struct{ SubJobID jsonbody.Text }
	switch outcome.Code = calls.WriteCode(failure); {
	case failure != nil:
		outcome.Details = strings.TrimSuffix(failure.Summary()+": "+strings.TrimSpace(string(failure.Body)), ": ")
	case json.Unmarshal(answer.Body, &taken) != nil || taken.SubJobID == "":
		outcome.Code, outcome.Details = events.OutcomeUnknown, "the dmi plugin's answer has no subJobId"
	}
	outcome.SubJobID = string(taken.SubJobID)
	return outcome
}

func destinationQuery(destination string) string {
	if destination == "" {
		return ""
	}
	return "?destination=" + strings.ReplaceAll(url.QueryEscape(destination), "+", "%20")
}

// auditJob is the only record of a job, whose outcome on each device NCMP never learns.
func auditJob(ctx context.Context, job datajob.Write, outcomes []SubJobOutcome) {
	audit.Note(ctx, func(line *zerolog.Event) {
		line.Dict("writes", audit.List(job.Operations, func(o datajob.Operation) string { return o.Op + " " + o.Path })).
			Dict("subJobs", audit.List(outcomes, func(o SubJobOutcome) string {
				return strings.Join([]string{o.Plugin, o.ID, string(o.Code), o.SubJobID}, " ")
			}))
	})
}

// ClassifySelectors says where the selectors of a job that reads would go. As in ONAP, no plugin is called.
func (s *Service) ClassifySelectors(ctx context.Context, selectors string) (datajob.Selectors, error) {
	if err := s.Inventory.CatchUp(ctx); err != nil {
		return datajob.Selectors{}, err
	}
	return datajob.Classify(selectors, s.Limits.Targets, datajob.Finder{Holder: s.Inventory.Holder, Containing: func(text string) ([]*inventory.Handle, error) {
		holdsText := func(h *inventory.Handle) bool { return strings.Contains(h.AlternateID, text) }
		return s.Inventory.Search(ctx, inventory.Query{Paths: []func(*inventory.Handle) bool{holdsText}}, inventory.Page{})
	}})
}

// SubJobQuestion asks a producer about a sub-job that it has taken.
type SubJobQuestion struct {
	inventory.Producer
	SubJobID string
	// Subject is status or result. A result has a Destination.
	Subject, Destination string
}

// AskProducer returns the plugin's answer whatever its status. It calls only a producer that some handle has, since the client names the URL.
func (s *Service) AskProducer(ctx context.Context, q SubJobQuestion, memory *budget.Buffer) (dmi.RawAnswer, error) {
	caller := access.From(ctx)
	if err := cmp.Or(s.authorise(ctx, false), caller.CheckTopic(q.Destination), s.Inventory.CatchUp(ctx)); err != nil {
		return dmi.RawAnswer{}, err
	}
	if !s.Inventory.HasProducer(q.Producer) || !dmi.IsREST(q.Plugin) {
		return dmi.RawAnswer{}, problem.New(http.StatusNotFound, "Data producer not found", "No cm handle has that dataProducerId at that REST plugin.")
	}
	for _, id := range []string{q.ID, q.SubJobID} {
		if strings.Trim(id, ".") == "" || strings.Contains(id, "..") && strings.ContainsAny(id, `/\;`) {
			return dmi.RawAnswer{}, problem.Invalid("The sub-job cannot be asked for", "%.200q would lead to another of the plugin's routes.", id)
		}
	}
	limits, done := s.Calls.Use(q.Plugin)
	defer done()
	slot, err := acquire(ctx, limits.Fixed, budget.Owner{Client: caller.Name()}, queueTimeout)
	if err != nil {
		return dmi.RawAnswer{}, err
	}
	defer slot.Release()
	memory.Cost = budget.Times(1)
	path := writeJobPath + "/dataProducer/" + url.PathEscape(q.ID) + "/dataProducerJob/" + url.PathEscape(q.SubJobID) + "/" + q.Subject
	return s.Plugins.CallRaw(dmi.WithReceiver(ctx, memory), q.Plugin, "data_job", dmi.RawCall{Method: http.MethodGet, Target: path + destinationQuery(q.Destination)})
}
