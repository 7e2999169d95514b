// Package onap reads what an installation of ONAP's NCMP holds, from its database or its REST API. It never writes there.
package onap

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/ncmp/internal/transfer"
	"example.com/ncmp/pkg/events"
)

// Source says where ONAP is. Secrets come from the environment, since other users can see a command's arguments.
type Source struct {
	DatabaseURL string `env:"ONAP_DATABASE_URL" name:"database-url" help:"ONAP's PostgreSQL database, such as postgres://cps@db/cpsdb, with the password in PGPASSWORD."`
	URL         string `env:"ONAP_URL" name:"onap-url" help:"ONAP's REST API, with any login in ONAP_USERNAME and ONAP_PASSWORD, or ONAP_TOKEN. Beside --database-url it gives trust levels only."`
}

// ErrNoSource is for a Source that is empty.
var ErrNoSource = errors.New("give --database-url, --onap-url, or both")

// Installation is what ONAP holds.
type Installation struct {
	// Handles are in order of id. Their ModuleSet is an index into ModuleSets, which are distinct.
	Handles    []transfer.Handle
	ModuleSets [][]transfer.Module
	// Modules have the texts, each once.
	Modules       []transfer.Module
	Subscriptions []transfer.Subscription
	// Unreadable are handles that ONAP lists, and Notes what else a person should know.
	Unreadable []transfer.Entry
	Notes      []string
}

// contents is what either source gives.
type contents struct {
	handles   []*registryHandle
	selectors []selectorRow
	// schemaSetOf has the name of each handle's schema set, and modulesOf each set's modules with their texts.
	schemaSetOf map[string]string
	modulesOf   map[string][]transfer.Module
}

// Read takes all that the source has.
func (s Source) Read(ctx context.Context) (*Installation, error) {
	var read contents
	var err error
	switch {
	case s.DatabaseURL != "":
		read, err = readDatabase(ctx, s.DatabaseURL)
	case s.URL != "":
		read, err = restAPI(s.URL).read(ctx)
	default:
		return nil, ErrNoSource
	}
	if err != nil {
		return nil, err
	}
	in := read.installation()
	if s.URL == "" {
		in.Notes = append(in.Notes, "trust levels are not in the database; give --onap-url while ONAP runs to take them too")
		return in, nil
	}
	levels, err := restAPI(s.URL).trust(ctx)
	in.setTrust(levels)
	return in, err
}

// setTrust doubts a fleet that is all NONE, since ONAP forgets trust when it restarts.
func (in *Installation) setTrust(levels map[string]string) {
	if len(levels) > 0 && !slices.Contains(slices.Collect(maps.Values(levels)), "COMPLETE") {
		in.Notes = append(in.Notes, "ONAP trusts no handle, as after a restart, so trust levels are left out")
		return
	}
	for i := range in.Handles {
		in.Handles[i].Trust = levels[in.Handles[i].ID]
	}
}

func (c contents) installation() *Installation {
	in := &Installation{Subscriptions: jobsOf(c.selectors)}
	indexOf := in.addModuleSets(c.modulesOf)
	for _, entry := range c.handles {
		h, err := entry.handle()
		if index, known := indexOf[c.schemaSetOf[h.ID]]; known {
			h.ModuleSet = &index
		}
		if err != nil {
			in.Unreadable = append(in.Unreadable, transfer.Entry{ID: h.ID, Outcome: transfer.Refused, Reason: err.Error()})
		} else {
			in.Handles = append(in.Handles, h)
		}
	}
	slices.SortFunc(in.Handles, func(a, b transfer.Handle) int { return cmp.Compare(a.ID, b.ID) })
	return in
}

// addModuleSets returns the index of each schema set. Untagged handles have one each, and most are alike.
func (in *Installation) addModuleSets(modulesOf map[string][]transfer.Module) map[string]int {
	indexOf, distinct, texts, disputed := map[string]int{}, map[string]int{}, map[string]string{}, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(modulesOf)) {
		set, keys := []transfer.Module{}, []string{}
		for _, m := range modulesOf[name] {
			key := m.Name + "@" + m.Revision
			if text, known := texts[key]; !known {
				texts[key], in.Modules = m.Text, append(in.Modules, m)
			} else if text != m.Text {
				disputed[key] = true
			}
			set, keys = append(set, transfer.Module{Name: m.Name, Revision: m.Revision}), append(keys, key)
		}
		slices.Sort(keys)
		content := strings.Join(keys, " ")
		if _, known := distinct[content]; !known {
			distinct[content], in.ModuleSets = len(in.ModuleSets), append(in.ModuleSets, set)
		}
		indexOf[name] = distinct[content]
	}
	for _, key := range slices.Sorted(maps.Keys(disputed)) {
		in.Notes = append(in.Notes, fmt.Sprintf("ONAP has several texts for %s, and only one is taken", key))
	}
	return indexOf
}

// A registryHandle is an entry of ONAP's dmi-registry model.
type registryHandle struct {
	ID            string        `json:"id"`
	AlternateID   string        `json:"alternate-id"`
	ModuleSetTag  string        `json:"module-set-tag"`
	DataProducer  string        `json:"data-producer-identifier"`
	Common        string        `json:"dmi-service-name"`
	Data          string        `json:"dmi-data-service-name"`
	Model         string        `json:"dmi-model-service-name"`
	DataJobsRead  string        `json:"dmi-datajobs-read-service"`
	DataJobsWrite string        `json:"dmi-datajobs-write-service"`
	Public        []property    `json:"public-properties"`
	Private       []property    `json:"additional-properties"`
	State         registryState `json:"state"`
	// The model of 2026-04-23 has these two in place of Private and State.Name.
	PrivateJSON string `json:"dmi-properties"`
	StateName   string `json:"cm-handle-state"`
}

type property struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type registryState struct {
	Name     string `json:"cm-handle-state"`
	Updated  string `json:"last-update-time"`
	DataSync bool   `json:"data-sync-enabled"`
	Lock     struct {
		Reason  string `json:"reason"`
		Details string `json:"details"`
	} `json:"lock-reason"`
}

// upgradeDetails is the only place where ONAP has the tag to come.
var upgradeDetails = regexp.MustCompile(`(?s)^Upgrade to ModuleSetTag: (.*?)( +Attempt #\d+ failed.*)?$`)

func (r *registryHandle) handle() (transfer.Handle, error) {
	h := transfer.Handle{
		ID: r.ID, AlternateID: r.AlternateID, ModuleSetTag: r.ModuleSetTag, DataProducer: r.DataProducer,
		Plugins: transfer.Plugins{Common: r.Common, Data: r.Data, Model: r.Model, DataJobsRead: r.DataJobsRead, DataJobsWrite: r.DataJobsWrite},
		Public:  mapOf(r.Public), Private: mapOf(r.Private),
		State: cmp.Or(r.StateName, r.State.Name), LockReason: r.State.Lock.Reason, LockDetails: r.State.Lock.Details, DataSync: r.State.DataSync,
	}
	h.Updated, _ = time.Parse(events.TimestampLayout, r.State.Updated) // without one, it is the time of the import
	if strings.HasPrefix(h.LockReason, "MODULE_UPGRADE") && h.State != "READY" {
		if h.UpgradeTag = new(""); upgradeDetails.MatchString(h.LockDetails) {
			h.UpgradeTag = new(strings.TrimSpace(upgradeDetails.FindStringSubmatch(h.LockDetails)[1]))
		}
	}
	if r.PrivateJSON != "" {
		if h.Private = nil; json.Unmarshal([]byte(r.PrivateJSON), &h.Private) != nil {
			return h, errors.New("its dmi-properties are not a JSON object of strings")
		}
	}
	return h, nil
}

func mapOf(properties []property) map[string]string {
	byName := make(map[string]string, len(properties))
	for _, p := range properties {
		byName[p.Name] = p.Value
	}
	return byName
}

// A selectorRow is one selector, with all the data jobs that have it.
type selectorRow struct {
	Selector string   `json:"dataNodeSelector"`
	Jobs     []string `json:"dataJobId"`
	Status   string   `json:"status"`
}

func jobsOf(rows []selectorRow) []transfer.Subscription {
	jobs := map[string]transfer.Subscription{}
	for _, row := range rows {
		for _, id := range row.Jobs {
			job := jobs[id]
			switch job.ID = id; row.Status {
			case "ACCEPTED":
				job.Accepted = append(job.Accepted, row.Selector)
			case "REJECTED":
				job.Rejected = append(job.Rejected, row.Selector)
			default:
				job.Unanswered = append(job.Unanswered, row.Selector)
			}
			jobs[id] = job
		}
	}
	return slices.SortedFunc(maps.Values(jobs), func(a, b transfer.Subscription) int { return cmp.Compare(a.ID, b.ID) })
}
