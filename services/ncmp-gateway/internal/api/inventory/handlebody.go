package inventory

import (
	"encoding/json"
	"strconv"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// A handleFormat appends a handle's JSON. These are written by hand, since a
// search may send the whole inventory, and the properties are JSON already.
type handleFormat func(to []byte, h *inventory.Handle, trust inventory.Trust, withPrivate bool) []byte

func appendHandle(to []byte, h *inventory.Handle, trust inventory.Trust, withPrivate bool) []byte {
	to = appendSummary(to, h, trust)
	to = append(append(to, `,"publicCmHandleProperties":[`...), h.Public...)
	to = appendState(append(to, `],"state":`...), h)
	if withPrivate {
		to = append(append(to, `,"cmHandleProperties":`...), h.Private...)
	}
	return append(to, '}')
}

func appendLightHandle(to []byte, h *inventory.Handle, trust inventory.Trust, withPrivate bool) []byte {
	to = appendSummary(to, h, trust)
	if withPrivate {
		to = appendAfter(to, `,"dmiProperties":`, string(h.Private))
	}
	return append(to, '}')
}

// appendSummary leaves its object open.
func appendSummary(to []byte, h *inventory.Handle, trust inventory.Trust) []byte {
	to = appendAfter(to, `{"cmHandle":`, h.ID)
	to = appendAfter(to, `,"alternateId":`, h.AlternateID)
	to = appendAfter(to, `,"moduleSetTag":`, h.ModuleSetTag)
	to = appendAfter(to, `,"dataProducerIdentifier":`, h.DataProducer)
	return appendAfter(to, `,"trustLevel":`, trust.Of(h))
}

func appendState(to []byte, h *inventory.Handle) []byte {
	to = appendAfter(to, `{"cmHandleState":`, string(h.State))
	if h.LockReason != "" {
		to = appendAfter(to, `,"lockReason":{"reason":`, h.LockReason)
		to = append(appendAfter(to, `,"details":`, h.LockDetails), '}')
	}
	to = appendAfter(to, `,"lastUpdateTime":`, events.Timestamp(h.StateChanged))
	if h.State == inventory.Ready {
		to = strconv.AppendBool(append(to, `,"dataSyncEnabled":`...), h.DataSync)
	}
	if state := h.SyncState(); state != "" {
		to = appendAfter(to, `,"dataSyncState":{"operational":{"syncState":`, state)
		if h.Synchronized() {
			to = appendAfter(to, `,"lastSyncTime":`, events.Timestamp(h.DataSynced))
		}
		to = append(to, "}}"...)
	}
	return append(to, '}')
}

// appendAfter appends a piece of JSON, and then text as a JSON string.
func appendAfter(to []byte, piece, text string) []byte {
	to = append(to, piece...)
	for i := range len(text) {
		if b := text[i]; b < ' ' || b > '~' || b == '"' || b == '\\' {
			quoted, _ := json.Marshal(text) // strings always encode
			return append(to, quoted...)
		}
	}
	return append(append(append(to, '"'), text...), '"')
}

// withPlugins adds a handle's plugins to a format, if they were asked for.
func (format handleFormat) withPlugins(asked bool) handleFormat {
	if !asked || format == nil {
		return format
	}
	return func(to []byte, h *inventory.Handle, trust inventory.Trust, withPrivate bool) []byte {
		to = format(to, h, trust, withPrivate)
		to = appendAfter(to[:len(to)-1], `,"dataPlugin":`, h.Plugins.ForData())
		return append(appendAfter(to, `,"modelPlugin":`, h.Plugins.ForModel()), '}')
	}
}
