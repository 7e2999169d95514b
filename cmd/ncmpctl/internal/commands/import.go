package commands

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/onap"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
	"example.com/ncmp/internal/transfer"
)

// Import is `ncmpctl import`.
type Import struct {
	Flags
	ONAP importONAP `cmd:"" name:"onap" help:"Take handles, modules and subscriptions over from ONAP's NCMP. Run it again for what has changed." example:"import onap --database-url postgres://cps@db/cpsdb --dry-run"`
}

type importONAP struct {
	onap.Source
	DryRun bool `xor:"mode" help:"Say what would be taken and what cannot be, and change nothing."`
	Verify bool `xor:"mode" help:"List all in which the two systems differ, and change nothing."`
}

func (s Session) readONAP(source onap.Source) (*onap.Installation, error) {
	theirs, err := source.Read(s.ctx)
	if errors.Is(err, onap.ErrNoSource) {
		return nil, exit.Refusal("%w", err)
	}
	return theirs, err
}

// An importRun sends an installation to the gateway, and gathers what became of its parts.
type importRun struct {
	Session
	checkOnly bool
	entries   []importEntry
}

type importEntry struct {
	Kind string `json:"kind"`
	transfer.Entry
}

func (c importONAP) Run(s Session) error {
	theirs, err := s.readONAP(c.Source)
	if err != nil {
		return err
	}
	for _, note := range theirs.Notes {
		output.Note("%s", note)
	}
	run := &importRun{Session: s, checkOnly: c.DryRun || c.Verify}
	for _, step := range []func(*onap.Installation) error{run.modules, run.removals, run.handles, run.subscriptions} {
		if err := step(theirs); err != nil && len(run.entries) > 0 && !run.checkOnly {
			return fmt.Errorf("%v; run the command again, and it goes on from there", err) //nolint:errorlint // a refusal's exit code would say that nothing was done
		} else if err != nil {
			return err
		}
	}
	return c.report(run)
}

func (r *importRun) send(kind, path string, body any) error {
	if r.checkOnly {
		path += transfer.Check
	}
	call := api.Post(path, body)
	call.Repeatable = true
	var report transfer.Report
	err := r.gateway.Do(r.ctx, call, &report)
	for _, entry := range report.Entries {
		r.entries = append(r.entries, importEntry{kind, entry})
	}
	return err
}

func (r *importRun) modules(theirs *onap.Installation) error {
	for page := range theirs.ModulePages() {
		if err := r.send("module", transfer.ModulesPath, page); err != nil {
			return err
		}
	}
	return nil
}

// removals offers the handles that ONAP lacks. The gateway removes those that an import has made.
func (r *importRun) removals(theirs *onap.Installation) error {
	var ids []string
	search := api.Post("/ncmpInventory/v1/ch/searches", object{})
	search.Repeatable = true
	if err := r.gateway.Do(r.ctx, search, &ids); err != nil {
		return err
	}
	listed := make(map[string]bool, len(theirs.Handles))
	for _, h := range theirs.Handles {
		listed[h.ID] = true
	}
	for _, entry := range theirs.Unreadable {
		listed[entry.ID], r.entries = true, append(r.entries, importEntry{"handle", entry})
	}
	for some := range slices.Chunk(slices.DeleteFunc(ids, func(id string) bool { return listed[id] }), transfer.MaxEntries) {
		if err := r.send("handle", transfer.HandlesPath, transfer.Handles{Removed: some}); err != nil {
			return err
		}
	}
	return nil
}

func (r *importRun) handles(theirs *onap.Installation) error {
	bar, sent := output.NewBar(), 0
	defer bar.Clear()
	for page := range theirs.HandlePages() {
		bar.Show(sent, 0, len(theirs.Handles))
		if err := r.send("handle", transfer.HandlesPath, page); err != nil {
			return err
		}
		sent += len(page.Handles)
	}
	return nil
}

// subscriptions offers the data jobs that ONAP lacks too, without selectors.
func (r *importRun) subscriptions(theirs *onap.Installation) error {
	ours, err := r.gateway.List(r.ctx, "/ncmp/v1/subscriptions", "subscriptions", url.Values{}, 0)
	if err != nil && len(theirs.Subscriptions) == 0 && r.ctx.Err() == nil {
		output.Note("ONAP has no subscriptions, and ours cannot be listed: %v", err)
		return nil
	} else if err != nil {
		return err
	}
	listed, jobs := map[string]bool{}, slices.Clone(theirs.Subscriptions)
	for _, job := range jobs {
		listed[job.ID] = true
	}
	for _, subscription := range ours {
		if id := gjson.GetBytes(subscription, "subscriptionId").Str; !listed[id] {
			jobs = append(jobs, transfer.Subscription{ID: id})
		}
	}
	for _, job := range jobs {
		if err := r.send("subscription", transfer.SubscriptionsPath, job); err != nil {
			return err
		}
	}
	return nil
}

// report counts all outcomes, and lists those that need a look.
func (c importONAP) report(r *importRun) error {
	counts, refused := map[string]map[transfer.Outcome]int{}, 0
	listed := []json.RawMessage{}
	for _, e := range r.entries {
		if counts[e.Kind] == nil {
			counts[e.Kind] = map[transfer.Outcome]int{}
		}
		if counts[e.Kind][e.Outcome]++; e.Outcome == transfer.Refused {
			refused++
		}
		if e.Outcome != transfer.Unchanged && (c.Verify || e.Outcome != transfer.Created && e.Outcome != transfer.Updated) {
			if c.Verify {
				e.Outcome = asDifference(e.Outcome)
			}
			encoded, _ := json.Marshal(e) // strings always encode
			listed = append(listed, encoded)
		}
	}
	for _, kind := range []string{"module", "handle", "subscription"} {
		output.Note("%ss: %s", kind, c.summary(counts[kind]))
	}
	if len(listed) > 0 || r.Output == "json" {
		if err := r.List(listed, columns("kind", "id", "outcome", "reason")...); err != nil {
			return err
		}
	}
	switch {
	case c.Verify && len(listed) > 0:
		return exit.PartialFailure("%d differ, as listed", len(listed))
	case refused > 0:
		return exit.PartialFailure("%d cannot be taken, as listed; the others can", refused)
	case c.DryRun:
		output.Note("this was a dry run, and nothing has changed")
	}
	return nil
}

// asDifference words what an import would do as the state that it would mend.
func asDifference(outcome transfer.Outcome) transfer.Outcome {
	return map[transfer.Outcome]transfer.Outcome{
		transfer.Created: "only in ONAP", transfer.Refused: "only in ONAP", transfer.Removed: "only here",
		transfer.Updated: "different", transfer.Kept: "different", transfer.Unchanged: "equal",
	}[outcome]
}

func (c importONAP) summary(counts map[transfer.Outcome]int) string {
	var words []transfer.Outcome
	totals := map[transfer.Outcome]int{}
	for _, outcome := range []transfer.Outcome{transfer.Created, transfer.Updated, transfer.Unchanged, transfer.Removed, transfer.Kept, transfer.Refused} {
		word := outcome
		if c.Verify {
			word = asDifference(outcome)
		}
		if totals[word] == 0 && counts[outcome] > 0 {
			words = append(words, word)
		}
		totals[word] += counts[outcome]
	}
	parts := make([]string, len(words))
	for i, word := range words {
		parts[i] = fmt.Sprint(totals[word], " ", word)
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
