package rest

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/events"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/forwarder"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

type targetBody struct {
	OperationID   string `json:"operationId,omitempty"`
	Reference     string `json:"reference"`
	HandleID      string `json:"cmHandle,omitempty"`
	State         string `json:"state,omitempty"`
	Code          string `json:"statusCode,omitempty"`
	Undeliverable bool   `json:"undeliverable,omitempty"`
}

func targetBodyOf(t *ncmpv1.TargetStatus) targetBody {
	return targetBody{t.GetOperationId(), t.GetReference(), t.GetHandleId(), t.GetState(), t.GetCode(), t.GetUndeliverable()}
}

func (p Progress) targets(c echo.Context) error {
	page, err := pageOf(c, 10_000)
	if err != nil {
		return err
	}
	list := &ncmpv1.ListTargetsRequest{RequestId: pathText(c, "id"), Limit: int32(page.limit), After: page.cursor, Code: page.Get("statusCode")}
	if _, isCode := events.Code(list.GetCode()).Number(); !isCode && list.GetCode() != "" {
		return problem.Invalid("The query cannot be read", "statusCode must be a number such as 102.")
	}
	if list.State, err = page.choice("state", "pending", "succeeded", "failed", "cancelled", "unknown", "undeliverable"); err != nil {
		return err
	}
	got, err := forwarder.Ask(c.Request().Context(), p.Forwarder.ListTargets, list)
	if err != nil {
		return err
	}
	return writePage(c, page, "targets", got.GetTargets(), targetBodyOf, got.GetNext())
}

type failureBody struct {
	Code       string   `json:"statusCode"`
	Message    string   `json:"statusMessage"`
	Count      int32    `json:"count"`
	References []string `json:"references"`
}

func (p Progress) failures(c echo.Context) error {
	got, err := forwarder.Ask(c.Request().Context(), p.Forwarder.ListFailures, &ncmpv1.ListFailuresRequest{RequestId: pathText(c, "id")})
	if err != nil {
		return err
	}
	failures := []failureBody{}
	for _, group := range got.GetGroups() {
		failures = append(failures, failureBody{group.GetCode(), events.Code(group.GetCode()).Message(), group.GetCount(), group.GetReferences()})
	}
	return c.JSON(http.StatusOK, map[string]any{"failures": failures})
}
