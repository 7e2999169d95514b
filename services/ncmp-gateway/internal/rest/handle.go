package rest

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

func (a *API) getHandle(c echo.Context) error {
	h, err := a.Inventory.Nearest(c.Request().Context(), service.PathParam(c, "ref"))
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, handleBodyOf(h))
}

type handleBody struct {
	ID           string               `json:"cmHandle"`
	Public       [1]map[string]string `json:"publicCmHandleProperties"`
	State        stateBody            `json:"state"`
	TrustLevel   string               `json:"trustLevel"`
	ModuleSetTag string               `json:"moduleSetTag"`
	AlternateID  string               `json:"alternateId"`
	DataProducer string               `json:"dataProducerIdentifier"`
}

type stateBody struct {
	State           inventory.State `json:"cmHandleState"`
	LockReason      lockReasonBody  `json:"lockReason,omitzero"`
	LastUpdateTime  string          `json:"lastUpdateTime"`
	DataSyncEnabled *bool           `json:"dataSyncEnabled,omitempty"`
	DataSyncState   struct {
		Operational struct {
			SyncState string `json:"syncState"`
		} `json:"operational"`
	} `json:"dataSyncState,omitzero"`
}

type lockReasonBody struct {
	Reason  string `json:"reason"`
	Details string `json:"details"`
}

func handleBodyOf(h *inventory.Handle) handleBody {
	state := stateBody{State: h.State, LockReason: lockReasonBody{h.LockReason, h.LockDetails}, LastUpdateTime: events.Timestamp(h.StateChanged)}
	if h.State == inventory.Ready {
		state.DataSyncEnabled, state.DataSyncState.Operational.SyncState = new(false), "NONE_REQUESTED"
	}
	return handleBody{
		ID: h.ID, Public: [1]map[string]string{h.Public}, State: state,
		TrustLevel: h.TrustLevel, ModuleSetTag: h.ModuleSetTag, AlternateID: h.AlternateID, DataProducer: h.DataProducer,
	}
}
