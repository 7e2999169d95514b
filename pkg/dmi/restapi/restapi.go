// Package restapi holds the JSON bodies of ONAP's REST API for DMI plugins.
package restapi

// The values of DataRequest.Operation.
const (
	Read   = "read"
	Create = "create"
	Update = "update"
	Patch  = "patch"
	Delete = "delete"
)

// What NCMP adds to ONAP's API. A plugin that knows none of it works.
const (
	// HeaderWriteOptions holds the client's options of a write, percent-encoded.
	HeaderWriteOptions = "Dmi-Write-Options"
	// HeaderNotSent is "true" on a failure that certainly did not reach the device.
	HeaderNotSent = "Dmi-Not-Sent"
	// HeaderOutput is "true" on the answer to a create that ran an RPC or an action.
	HeaderOutput = "Dmi-Output"
	// Restrained starts the operation of a write with validate-only or confirmed.
	Restrained = "restrained-"
	// DescriptionPath answers GET with a Description. It is asked only before a restrained write, and before a roll-out sends several edits.
	DescriptionPath = "/dmi/v1/description"
)

// Description says what a plugin does beyond ONAP's API.
type Description struct {
	WriteOptions []string `json:"writeOptions"`
	// YANGPatch is as in proto/dmi/v1's DescribeResponse.
	YANGPatch bool `json:"yangPatch,omitzero"`
}

// Device is what each call says of its handle, beside the id.
type Device struct {
	Properties   map[string]string `json:"cmHandleProperties"`
	ModuleSetTag string            `json:"moduleSetTag"`
}

// DataRequest is the body of POST /dmi/v1/ch/{id}/data/ds/{datastore}.
type DataRequest struct {
	Operation string `json:"operation"`
	DataType  string `json:"dataType,omitempty"`
	// Data is JSON inside a string.
	Data string `json:"data,omitempty"`
	Device
	RequestID string `json:"requestId,omitempty"`
}

// BatchRequest is the body of POST /dmi/v1/data.
type BatchRequest struct {
	Operations []BatchOperation `json:"operations"`
}

// BatchOperation reads one resource from several devices.
type BatchOperation struct {
	Operation          string        `json:"operation"`
	OperationID        string        `json:"operationId"`
	Datastore          string        `json:"datastore"`
	Options            string        `json:"options,omitempty"`
	ResourceIdentifier string        `json:"resourceIdentifier,omitempty"`
	Handles            []BatchHandle `json:"cmHandles"`
}

// BatchHandle is one device of a BatchOperation.
type BatchHandle struct {
	ID string `json:"id"`
	Device
}

// ModuleList answers POST /dmi/v1/ch/{id}/modules, whose body is a Device.
type ModuleList struct {
	Schemas []Module `json:"schemas"`
}

// Module is an entry of a ModuleList.
type Module struct {
	Name      string `json:"moduleName"`
	Revision  string `json:"revision"`
	Namespace string `json:"namespace,omitempty"`
}

// SourcesRequest is the body of POST /dmi/v1/ch/{id}/moduleResources.
type SourcesRequest struct {
	ModuleSetTag string `json:"moduleSetTag,omitempty"`
	Data         struct {
		Modules []WantedModule `json:"modules"`
	} `json:"data"`
	Properties map[string]string `json:"cmHandleProperties"`
}

// WantedModule is an entry of a SourcesRequest.
type WantedModule struct {
	Name     string `json:"name"`
	Revision string `json:"revision"`
}

// ModuleSource is an entry of the list that answers a SourcesRequest.
type ModuleSource struct {
	Name     string `json:"moduleName"`
	Revision string `json:"revision"`
	Yang     string `json:"yangSource"`
}
