package device

import (
	"fmt"
	"net/http"
	"strings"

	"example.com/ncmp/pkg/dmi"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/dmi-plugin-stub/internal/tree"
)

// Device is a snapshot of one device.
type Device struct {
	Behaviour Behaviour

	id      string
	fleet   *Fleet
	written []byte
}

// Query is a checked read, which any number of devices can answer.
type Query struct {
	operational bool
	path        tree.Path
	options     tree.Options
	xml         bool
}

// NewQuery checks a read. It gives XML only to a client that takes no JSON.
func NewQuery(resource *dmiv1.Resource, accept string) (Query, error) {
	accept = strings.ToLower(accept)
	q := Query{
		operational: resource.GetDatastore() == dmi.Operational,
		xml:         strings.Contains(accept, "xml") && !strings.Contains(accept, "json") && !strings.Contains(accept, "*/*"),
	}
	if !q.operational && resource.GetDatastore() != dmi.Running {
		return q, &tree.Error{Status: http.StatusBadRequest, Message: fmt.Sprintf("there is no datastore %q", resource.GetDatastore())}
	}
	var err error
	if q.path, err = tree.ParsePath(resource.GetIdentifier()); err != nil {
		return q, err
	}
	q.options, err = tree.ParseOptions(resource.GetOptions())
	return q, err
}

// Read answers a query, whatever the device's behaviour.
func (d Device) Read(q Query) (dmi.Answer, error) {
	data, err := d.running()
	if err != nil {
		return dmi.Answer{}, err
	}
	if q.operational {
		data = tree.Join(data, d.fleet.state)
	}
	if data, err = data.Read(q.path, q.options); err != nil {
		return dmi.Answer{}, err
	}
	if q.xml {
		body, err := data.XML()
		return dmi.Answer{Status: http.StatusOK, ContentType: "application/yang-data+xml", Body: body}, err
	}
	return dmi.Answer{Status: http.StatusOK, ContentType: "application/json", Body: data.JSON()}, nil
}

// running shares nodes among devices, so it must only be read.
func (d Device) running() (*tree.Node, error) {
	if d.written != nil {
		return tree.Parse(d.written)
	}
	radio, err := factoryRadio(d.id)
	if err != nil {
		return nil, err
	}
	return tree.Join(d.fleet.bookstore, radio), nil
}

// after returns the running datastore as a write leaves it.
func (d Device) after(write *dmiv1.WriteRequest) ([]byte, error) {
	shared, err := d.running()
	if err != nil {
		return nil, err
	}
	data, err := tree.Parse(shared.JSON())
	if err != nil {
		return nil, err
	}
	if err := apply(data, write); err != nil {
		return nil, err
	}
	// Writes at ever deeper paths can nest further than the parser goes.
	encoded := data.JSON()
	_, err = tree.Parse(encoded)
	return encoded, err
}

func apply(data *tree.Node, write *dmiv1.WriteRequest) error {
	path, err := tree.ParsePath(write.GetResourceIdentifier())
	if err != nil {
		return err
	}
	if write.GetOperation() == dmiv1.WriteOperation_WRITE_OPERATION_DELETE {
		return data.Delete(path)
	}
	body, err := tree.Parse(write.GetData())
	if err != nil {
		return err
	}
	switch write.GetOperation() {
	case dmiv1.WriteOperation_WRITE_OPERATION_CREATE:
		return data.Create(path, body)
	case dmiv1.WriteOperation_WRITE_OPERATION_UPDATE:
		return data.Replace(path, body)
	case dmiv1.WriteOperation_WRITE_OPERATION_PATCH:
		return data.Patch(path, body)
	default:
		return &tree.Error{Status: http.StatusBadRequest, Message: "the operation is not one of read, create, update, patch and delete"}
	}
}
