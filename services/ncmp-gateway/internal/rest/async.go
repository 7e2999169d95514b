package rest

import (
	"context"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/trace"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/forwarder"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

// isAsync tells whether a single operation asks for anything that only an async one has.
func isAsync(query url.Values) (bool, error) {
	keep, err := flagOf(query, "keep")
	if err != nil || keep || query.Has("topic") {
		return true, err
	}
	completion, err := flagOf(query, "completion")
	return completion, err
}

// asyncOptions checks what all async requests share. The forwarder checks that the topic exists.
func asyncOptions(topics kafka.Topics, query url.Values, form ncmpv1.Form) (r operation.Request, err error) {
	r = operation.Request{Form: form, Topic: query.Get("topic")}
	if r.Keep, err = flagOf(query, "keep"); err != nil {
		return r, err
	}
	if r.Completion, err = flagOf(query, "completion"); err != nil {
		return r, err
	}
	switch {
	case query.Has("topic"):
		err = topics.CheckClientTopic(r.Topic)
	case !r.Keep || r.Completion:
		err = missingParameter("topic")
	}
	if err == nil {
		r.Timeout, err = operation.ParseTimeout(query.Get("timeout"))
	}
	return r, err
}

func (a *API) submitSingle(c echo.Context, query url.Values, o operation.Operation) error {
	r, err := asyncOptions(a.Topics, query, ncmpv1.Form_FORM_SINGLE)
	if err != nil {
		return err
	}
	r.Operations = []operation.Operation{o}
	return a.acknowledge(c, r)
}

func (a *API) batch(c echo.Context) error {
	query, err := queryOf(c)
	if err != nil {
		return err
	}
	r, err := asyncOptions(a.Topics, query, ncmpv1.Form_FORM_BATCH)
	if err != nil {
		return err
	}
	body, err := readJSON(c)
	if err != nil {
		return err
	}
	if r.Batch, err = parseBatch(body, a.Limits.Targets); err != nil {
		return err
	}
	return a.acknowledge(c, r)
}

func (a *API) acknowledge(c echo.Context, r operation.Request) error {
	ctx := c.Request().Context()
	caller := access.From(ctx)
	r.ID, r.Accept = service.RequestID(ctx), acceptOf(c)
	if scheme := c.Scheme(); scheme == "http" || scheme == "https" {
		r.GatewayURL = scheme + "://" + c.Request().Host
	}
	if key := headerOf(c, "Idempotency-Key"); key != "" {
		r.Key = []string{"header", key}
		if caller != nil {
			r.Key = append(r.Key, caller.Name())
		}
	}
	if hasWrites(r.Operations) {
		audit(c, writesOf(r.Operations...))
		if err := caller.CheckWrite(); err != nil {
			return err
		}
	}
	if err := caller.CheckTopic(r.Topic); err != nil {
		return err
	}
	id, err := a.accept(ctx, r)
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderLocation, requestsPath+"/"+id)
	return c.JSON(http.StatusOK, map[string]string{"requestId": id})
}

// accept returns the id under which the ledger holds a valid request.
func (a *API) accept(ctx context.Context, r operation.Request) (string, error) {
	idempotency := r.Idempotency()
	// A repeat gets its first answer, even if its handles or its topic have gone since.
	if idempotency != nil {
		found, err := forwarder.Ask(ctx, a.Forwarder.FindRequest, &ncmpv1.FindRequestRequest{Idempotency: idempotency})
		if err != nil || found.GetRequestId() != "" {
			return found.GetRequestId(), err
		}
	}
	submit, err := a.resolve(ctx, r)
	if err != nil {
		return "", err
	}
	submit.Idempotency, submit.Owner, submit.SealedToken = idempotency, access.From(ctx).Name(), a.PluginCalls.SealToken(ctx, r.ID)
	return a.Forwarder.Submit(ctx, submit)
}

func (a *API) resolve(ctx context.Context, r operation.Request) (*ncmpv1.SubmitRequest, error) {
	if r.Form == ncmpv1.Form_FORM_SINGLE {
		reference := r.Operations[0].Targets[0]
		h, err := a.readyHandle(ctx, reference)
		if err != nil {
			return nil, err
		}
		return r.Resolve(inventory.Index{reference: h}), nil
	}
	return resolveBatch(ctx, a.Inventory, r, a.Limits.Targets)
}

// Finder is the part of the inventory that resolves targets.
type Finder interface {
	Search(context.Context, inventory.Query, inventory.Page) ([]*inventory.Handle, error)
	Resolve(ctx context.Context, references []string) (inventory.Index, error)
}

func resolveBatch(ctx context.Context, finder Finder, r operation.Request, maxTargets int) (*ncmpv1.SubmitRequest, error) {
	if err := findTargets(ctx, finder, r.Operations, maxTargets-len(r.References()), maxTargets); err != nil {
		return nil, err
	}
	handles, err := finder.Resolve(ctx, r.References())
	return r.Resolve(handles), err
}

// findTargets gives each operation with a query the handles that match it now.
func findTargets(ctx context.Context, finder Finder, operations []operation.Operation, room, maxTargets int) error {
	for i, o := range operations {
		if o.Query == nil {
			continue
		}
		found, err := finder.Search(ctx, o.Query.Query, inventory.Page{Limit: room + 1})
		if err != nil {
			return err
		}
		if room -= len(found); room < 0 {
			return tooManyTargets(o, maxTargets)
		}
		trace.Of(ctx, preview.Resolve).Info("queries", func() any { return map[string]any{"operationId": o.ID, "matched": len(found)} })
		for _, h := range found {
			operations[i].Targets = append(operations[i].Targets, h.ID)
		}
	}
	return nil
}

func tooManyTargets(o operation.Operation, limit int) error {
	return problem.TooLarge("Operation '"+o.ID+"' affects too many cm handles", "A request takes at most %d targets in all (NCMP_MAX_TARGETS).", limit)
}
