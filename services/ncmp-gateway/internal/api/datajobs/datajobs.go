// Package datajobs serves ONAP's data jobs. Each route hands its request to operation.Service.
package datajobs

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/datajob"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
)

// API holds the handlers' collaborators.
type API struct {
	Operations *operation.Service
}

// Mount adds the routes. The first two have the names that ONAP gave them.
func (a API) Mount(r *httpx.Router) {
	r.Add("POST /do-not-use/dataJobs/:id/write", httpx.Rule{Roles: access.Write, Device: true, Changes: true}, a.write)
	r.Add("POST /do-not-use/dataJobs/read", httpx.Rule{Roles: access.Read}, a.read)
	r.Add("GET /ncmp/v1/data-jobs/:id/status", httpx.Rule{Roles: access.Read, Device: true}, a.ask("status"))
	r.Add("GET /ncmp/v1/data-jobs/:id/result", httpx.Rule{Roles: access.Read, Device: true}, a.ask("result"))
}

type subJobBody struct {
	SubJobID   string      `json:"subJobId,omitempty"`
	Plugin     string      `json:"dmiServiceName"`
	ProducerID string      `json:"dataProducerId"`
	Operations int         `json:"operations,omitempty"`
	Code       events.Code `json:"statusCode,omitempty"`
	Details    string      `json:"errorDetails,omitempty"`
}

func (a API) write(c echo.Context) error {
	body, err := httpx.ReadJSON(c)
	if err != nil {
		return err
	}
	job, err := datajob.ParseWrite(service.PathParam(c, "id"), body, a.Operations.Limits.Targets)
	if err != nil {
		return err
	}
	outcomes, err := a.Operations.WriteJob(c.Request().Context(), job, httpx.Memory(c))
	if err != nil {
		return err
	}
	taken, failed := []subJobBody{}, []subJobBody{}
	for _, o := range outcomes {
		if o.Code == events.Success {
			taken = append(taken, subJobBody{SubJobID: o.SubJobID, Plugin: o.Plugin, ProducerID: o.ID})
		} else {
			failed = append(failed, subJobBody{Plugin: o.Plugin, ProducerID: o.ID, Operations: o.Operations, Code: o.Code, Details: o.Details})
		}
	}
	if len(failed) == 0 {
		return c.JSON(http.StatusOK, taken)
	}
	p := problem.New(http.StatusInternalServerError, "Some of the data job has failed", "%d of %d sub-jobs have failed. The others are under way.", len(failed), len(outcomes))
	p.Body = map[string]any{
		"status": fmt.Sprint(p.Status, " ", problem.StatusName(p.Status)), "message": p.Message, "details": p.Details, "subJobs": taken, "failedSubJobs": failed,
	}
	return p
}

func (a API) read(c echo.Context) error {
	body, err := httpx.ReadJSON(c)
	if err != nil {
		return err
	}
	var job struct {
		ReadProperties *struct{ DataNodeSelector string }
	}
	if err := jsonbody.Decode(body, &job); err != nil {
		return err
	}
	if job.ReadProperties == nil {
		return jsonbody.Invalid("It has no readProperties.")
	}
	sorted, err := a.Operations.ClassifySelectors(c.Request().Context(), job.ReadProperties.DataNodeSelector)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, sorted)
}

func (a API) ask(subject string) echo.HandlerFunc {
	return func(c echo.Context) error {
		query := httpx.Query(c)
		q := operation.SubJobQuestion{
			Producer: inventory.Producer{Plugin: query.NonEmpty("dmiServiceName"), ID: query.NonEmpty("dataProducerId")},
			SubJobID: service.PathParam(c, "id"), Subject: subject,
		}
		if subject == "result" {
			q.Destination = query.Values["destination"]
		}
		if err := query.Err(); err != nil {
			return err
		}
		answer, err := a.Operations.AskProducer(c.Request().Context(), q, httpx.Memory(c))
		if failure, ok := errors.AsType[*dmi.Error](err); ok {
			return problem.New(http.StatusBadGateway, "The sub-job's "+subject+" cannot be read", "%s.", failure.Summary())
		} else if err != nil {
			return err
		}
		return httpx.Relay(c, answer)
	}
}
