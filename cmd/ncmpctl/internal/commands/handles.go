package commands

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/input"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
	"example.com/ncmp/internal/apitypes"
)

// Handles is `ncmpctl handles`.
type Handles struct {
	Flags
	List     listHandles     `cmd:"" aliases:"search" help:"List devices, or those that pass a filter." example:"handles search --module radio --property site=Cork -o csv"`
	Show     showHandle      `cmd:"" help:"Show one device." example:"handles show device-1"`
	Register registerHandles `cmd:"" help:"Register the devices of a CSV file, or send a registration in JSON or YAML." example:"handles register devices.csv --plugin grpc://127.0.0.1:9192"`
	Update   updateHandles   `cmd:"" help:"Set the properties of a CSV file's devices. An empty cell changes nothing." example:"handles update devices.csv"`
	Remove   removeHandles   `cmd:"" help:"Remove devices." example:"handles remove --targets devices.csv"`
}

func handleColumns() []output.Column {
	return slices.Concat(columns("cmHandle"), []output.Column{column("state", "state.cmHandleState")}, columns("trustLevel", "moduleSetTag", "alternateId"))
}

type listHandles struct {
	Filter
	Limit uint `help:"At most this many."`
}

func (c listHandles) Run(s Session) error {
	search := api.Post("/ncmp/v1/ch/searches", c.search())
	if c.Limit > 0 {
		search.Query = url.Values{"limit": {fmt.Sprint(c.Limit)}}
	}
	var handles []json.RawMessage
	if err := s.gateway.Do(s.ctx, search, &handles); err != nil {
		return err
	}
	return s.List(handles, handleColumns()...)
}

type showHandle struct {
	Device string `arg:"" help:"An id, an alternate id, or the distinguished name of an object in the device."`
}

func (c showHandle) Run(s Session) error {
	var handle json.RawMessage
	if err := s.gateway.Do(s.ctx, api.Get("/ncmp/v1/ch/"+url.PathEscape(c.Device), url.Values{"outputPlugins": {"true"}}), &handle); err != nil {
		return err
	}
	return s.Object(handle, append(handleColumns(), column("since", "state.lastUpdateTime"), column("lockReason", "state.lockReason"),
		column("dataProducerIdentifier", "dataProducerIdentifier"), column("properties", "publicCmHandleProperties.0"),
		column("dataPlugin", "dataPlugin"), column("modelPlugin", "modelPlugin"))...)
}

// A registration is one call, and the number of changes in it.
type registration struct {
	body    any
	changes int
}

// handlesPerCall keeps a call short, and the progress bar moving.
const handlesPerCall = 2000

type registerHandles struct {
	File   string `arg:"" help:"The file, or - for CSV or JSON on standard input."`
	Plugin string `help:"The plugin's URL, for rows that name none."`
}

func (c registerHandles) Run(s Session) error {
	file, err := input.Read(s.ctx, c.File)
	if err != nil {
		return err
	}
	if file.IsJSON() || slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(c.File))) {
		return c.sendBody(s, file)
	}
	handles, err := file.HandlesToRegister(c.Plugin)
	if err != nil {
		return err
	}
	slices.SortStableFunc(handles, func(a, b input.Handle) int { return strings.Compare(a.Plugin, b.Plugin) })
	var calls []registration
	for len(handles) > 0 {
		count := 1
		for count < min(len(handles), handlesPerCall) && handles[count].Plugin == handles[0].Plugin {
			count++
		}
		calls = append(calls, registration{object{"dmiPlugin": handles[0].Plugin, "createdCmHandles": handles[:count]}, count})
		handles = handles[count:]
	}
	return s.register("registered", calls)
}

func (c registerHandles) sendBody(s Session, file input.File) error {
	body, err := file.Registration()
	if err != nil {
		return err
	}
	changes := 0
	for _, list := range []string{"createdCmHandles", "updatedCmHandles", "removedCmHandles", "upgradedCmHandles.cmHandles"} {
		changes += len(elements(body, list))
	}
	switch {
	case changes == 0:
		return exit.Refusal("%s has no createdCmHandles, updatedCmHandles, removedCmHandles or upgradedCmHandles", file.Name)
	case c.Plugin != "":
		return exit.Refusal("--plugin is for CSV; give dmiPlugin in %s", file.Name)
	}
	return s.register("changed", []registration{{body, changes}})
}

type updateHandles struct {
	File string `arg:"" help:"The file, with the columns that register takes, or - for standard input."`
}

func (c updateHandles) Run(s Session) error {
	file, err := input.Read(s.ctx, c.File)
	if err != nil {
		return err
	}
	handles, err := file.Handles()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(handles, func(h input.Handle) bool { return h.Plugin+h.ModuleSetTag != "" }) {
		output.Note("an update leaves each device's plugin and moduleSetTag as they are")
	}
	var calls []registration
	for some := range slices.Chunk(handles, handlesPerCall) {
		calls = append(calls, registration{object{"updatedCmHandles": some}, len(some)})
	}
	return s.register("updated", calls)
}

type removeHandles struct {
	IDs []string `arg:"" optional:"" name:"id" sep:"none" help:"Ids or alternate ids."`
	TargetsFile
}

func (c removeHandles) Run(s Session) error {
	ids, err := c.after(s.ctx, c.IDs)
	if err != nil {
		return err
	}
	if len(ids) == 0 {
		return exit.Refusal("name the devices, or give --targets")
	}
	if err := s.replaceAlternateIDs(ids); err != nil {
		return err
	}
	var calls []registration
	for some := range slices.Chunk(ids, handlesPerCall) {
		calls = append(calls, registration{object{"removedCmHandles": some}, len(some)})
	}
	return s.register("removed", calls)
}

// replaceAlternateIDs takes whole ones only. The route for one handle would take the name of an object for its device.
func (s Session) replaceAlternateIDs(references []string) error {
	var all []apitypes.LightHandle
	if err := s.gateway.Do(s.ctx, api.Post("/ncmp/v2/ch/searches", object{}), &all); err != nil {
		return err
	}
	ids := map[string]string{}
	for _, h := range all {
		if h.AlternateID != "" {
			ids[h.AlternateID] = h.CmHandle
		}
	}
	for i, reference := range references {
		references[i] = cmp.Or(ids[reference], reference)
	}
	return nil
}

// register prints the changes that failed.
func (s Session) register(verb string, calls []registration) error {
	var failures []json.RawMessage
	bar, sent, total := output.NewBar(), 0, 0
	for _, call := range calls {
		total += call.changes
	}
	var stopped error
	for _, call := range calls {
		bar.Show(sent, len(failures), total)
		err := s.gateway.Do(s.ctx, api.Post("/ncmpInventory/v1/ch", call.body))
		if answer, ok := errors.AsType[*api.Error](err); ok && answer.Status == http.StatusInternalServerError && answer.Message == "" {
			failures = append(failures, elements(answer.Body, "@values|@flatten")...)
		} else if stopped = err; stopped != nil {
			break
		}
		sent += call.changes
	}
	bar.Clear()
	if stopped != nil && sent == 0 {
		return stopped
	}
	output.Note("%d of %d %s", sent-len(failures), total, verb)
	if len(failures) > 0 || s.Output == "json" {
		if err := s.List(failures, columns("cmHandle", "errorCode", "errorText")...); err != nil {
			return err
		}
	}
	switch {
	case stopped != nil:
		return exit.PartialFailure("stopped with %d to go: %w", total-sent, stopped)
	case len(failures) > 0:
		return exit.PartialFailure("%d failed, as listed; the others are done", len(failures))
	}
	return nil
}
