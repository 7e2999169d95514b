package requests

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/events"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/forwarder"
)

type targetBody struct {
	OperationID   string `json:"operationId,omitempty"`
	Kind          string `json:"operation,omitempty"`
	Resource      string `json:"resourceIdentifier,omitempty"`
	Reference     string `json:"reference"`
	HandleID      string `json:"cmHandle,omitempty"`
	State         string `json:"state,omitempty"`
	Code          string `json:"statusCode,omitempty"`
	Undeliverable bool   `json:"undeliverable,omitempty"`
	Reason        string `json:"reason,omitempty"`
	ResultNumber  int32  `json:"resultNumber,omitempty"`
}

func targetBodyOf(t *ncmpv1.TargetStatus) targetBody {
	return targetBody{t.GetOperationId(), t.GetKind(), t.GetResource(), t.GetReference(), t.GetHandleId(), t.GetState(), t.GetCode(), t.GetUndeliverable(), t.GetReason(), t.GetResultNumber()}
}

func (a API) targets(c echo.Context) error {
	page := httpx.PageOf(c, 100, 10_000)
	list := &ncmpv1.ListTargetsRequest{
		RequestId: pathText(c, "id"), Limit: int32(page.Limit), After: page.Cursor, Code: page.Values["statusCode"],
		State: page.Choice("state", "pending", "succeeded", "failed", "cancelled", "unknown", "undeliverable"),
		Text:  page.Values["text"], Details: page.Flag("details") || page.Values["text"] != "",
	}
	if _, isCode := events.Code(list.GetCode()).Number(); !isCode && list.GetCode() != "" {
		page.Failf("statusCode must be a number such as 102.")
	}
	if err := page.Err(); err != nil {
		return err
	}
	got, err := forwarder.Ask(c.Request().Context(), a.Forwarder.ListTargets, list)
	if err != nil {
		return err
	}
	if list.GetText() != "" && got.Total == nil {
		return problem.Unavailable("The response forwarder cannot search targets", "It is of an earlier release.")
	}
	if got.Total != nil {
		httpx.SetTotal(c, int(got.GetTotal()))
	}
	return httpx.WritePage(c, page, "targets", got.GetTargets(), targetBodyOf, got.GetNext())
}

type failureBody struct {
	Code       string   `json:"statusCode"`
	Message    string   `json:"statusMessage"`
	Count      int32    `json:"count"`
	References []string `json:"references"`
	Reason     string   `json:"reason,omitempty"`
}

func (a API) failures(c echo.Context) error {
	query := httpx.Query(c)
	list := &ncmpv1.ListFailuresRequest{RequestId: pathText(c, "id"), ByReason: query.Flag("byReason")}
	if err := query.Err(); err != nil {
		return err
	}
	got, err := forwarder.Ask(c.Request().Context(), a.Forwarder.ListFailures, list)
	if err != nil {
		return err
	}
	failures := []failureBody{}
	for _, group := range got.GetGroups() {
		failures = append(failures, failureBody{group.GetCode(), events.Code(group.GetCode()).Message(), group.GetCount(), group.GetReferences(), group.GetReason()})
	}
	return c.JSON(http.StatusOK, map[string]any{"failures": failures})
}
