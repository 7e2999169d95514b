package requests

import (
	"time"

	"example.com/ncmp/pkg/events"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// statusBody adds to the completion event's status who asked for what.
type statusBody struct {
	events.RequestStatus
	Client         string          `json:"client,omitempty"`
	Comment        string          `json:"comment,omitempty"`
	Synchronous    bool            `json:"synchronous,omitempty"`
	Operations     []operationBody `json:"operations,omitempty"`
	OperationCount int32           `json:"operationCount,omitempty"`
	DeletedAt      time.Time       `json:"deletedAt,omitzero"`
}

type operationBody struct {
	ID         string `json:"operationId,omitempty"`
	Kind       string `json:"operation"`
	Datastore  string `json:"datastore"`
	Resource   string `json:"resourceIdentifier,omitempty"`
	DataBytes  int64  `json:"dataBytes,omitempty"`
	DataSHA256 string `json:"dataSha256,omitempty"`
}

func statusOf(s *ncmpv1.RequestStatus) statusBody {
	body := statusBody{
		RequestStatus: events.StatusOf(s), Client: s.GetOwner(), Comment: s.GetComment(), Synchronous: s.GetSynchronous(), OperationCount: s.GetOperationCount(),
	}
	for _, o := range s.GetOperations() {
		body.Operations = append(body.Operations, operationBody{o.GetId(), o.GetKind(), o.GetDatastore(), o.GetResource(), o.GetDataBytes(), o.GetDataSha256()})
	}
	if s.GetDeleted() != nil {
		body.DeletedAt = s.GetDeleted().AsTime()
	}
	return body
}
