package commands

import (
	"encoding/json"
	"net/url"
	"os"
	"slices"

	"example.com/ncmp/cmd/ncmpctl/internal/onap"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
	"example.com/ncmp/internal/transfer"
)

// Export is `ncmpctl export`.
type Export struct {
	Flags
	ONAP exportONAP `cmd:"" name:"onap" help:"Print the registrations that bring ONAP's handles up to date with ours, one a line. They hold private properties." example:"export onap --database-url postgres://cps@db/cpsdb > registrations.jsonl"`
}

type exportONAP struct {
	onap.Source
}

func (c exportONAP) Run(s Session) error {
	theirs, err := s.readONAP(c.Source)
	if err != nil {
		return err
	}
	// A handle that we could never take has not been removed here.
	check, refused := &importRun{Session: s, checkOnly: true}, map[string]bool{}
	if err := check.handles(theirs); err != nil {
		return err
	}
	for _, e := range check.entries {
		refused[e.ID] = e.Outcome == transfer.Refused
	}
	exported, err := s.gateway.List(s.ctx, transfer.ExportPath, "cmHandles", url.Values{}, 0)
	if err != nil {
		return err
	}
	ours := make([]transfer.Handle, len(exported))
	for i, text := range exported {
		if err := json.Unmarshal(text, &ours[i]); err != nil {
			return err
		}
	}
	registrations := onap.Registrations(takeable(theirs.Handles, ours, refused), ours)
	lines := json.NewEncoder(os.Stdout)
	for _, registration := range registrations {
		if err := lines.Encode(registration); err != nil {
			return err
		}
	}
	output.Note("%d registrations; send them to ONAP's POST /ncmpInventory/v1/ch in this order", len(registrations))
	return nil
}

// takeable leaves out the refused handles, but for those whose id or alternate id is in use here.
func takeable(theirs, ours []transfer.Handle, refused map[string]bool) []transfer.Handle {
	inUse := map[string]bool{}
	for _, h := range ours {
		inUse[h.ID], inUse[h.AlternateID] = true, true
	}
	delete(inUse, "")
	return slices.DeleteFunc(theirs, func(h transfer.Handle) bool { return refused[h.ID] && !inUse[h.ID] && !inUse[h.AlternateID] })
}
