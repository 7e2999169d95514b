package configurations

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
	"example.com/ncmp/services/ncmp-gateway/internal/search"
)

// checks are the members of a body that config-manager reads by itself.
type checks struct {
	Rules  json.RawMessage `json:"rules,omitempty"`
	Ignore json.RawMessage `json:"ignore,omitempty"`
}

func (c checks) encode() []byte {
	encoded, _ := json.Marshal(c) // its members were decoded
	return encoded
}

// readBody reads the members that choose devices, and the others into a value. It takes no member that is not named.
func (a API) readBody(c echo.Context, into any, members ...string) (*ncmpv1.DeviceChoice, error) {
	body, err := httpx.ReadJSON(c)
	if err != nil {
		return nil, err
	}
	var targets struct {
		IDs   jsonbody.List[jsonbody.Text] `json:"targetIds"`
		Query json.RawMessage              `json:"targetQuery"`
	}
	if err := cmp.Or(jsonbody.Decode(body, &targets), jsonbody.Decode(body, into), jsonbody.OnlyMembers(body, append(members, "targetIds", "targetQuery")...)); err != nil {
		return nil, err
	}
	switch named := !jsonbody.IsAbsent(targets.IDs.RawMessage); {
	case named && !jsonbody.IsAbsent(targets.Query):
		return nil, jsonbody.Invalid("Give targetIds or targetQuery, not both.")
	case named:
		return a.references(targets.IDs)
	case jsonbody.IsAbsent(targets.Query):
		return nil, nil
	}
	_, err = search.ParseTargets(targets.Query)
	return &ncmpv1.DeviceChoice{Query: targets.Query}, err
}

func (a API) references(ids jsonbody.List[jsonbody.Text]) (*ncmpv1.DeviceChoice, error) {
	choice := &ncmpv1.DeviceChoice{}
	err := ids.Each("targetIds", func(id jsonbody.Text) error {
		if choice.References = append(choice.References, string(id)); len(choice.References) > a.MaxTargets {
			return problem.TooLarge("Too many targets", "targetIds takes at most %d (NCMP_MAX_TARGETS). A targetQuery has no limit.", a.MaxTargets)
		}
		return nil
	})
	if err == nil && len(choice.References) == 0 {
		err = jsonbody.Invalid("targetIds is empty.")
	}
	return choice, err
}

func (a API) sync(c echo.Context) error {
	choice, err := a.readBody(c, new(struct{}))
	if err != nil {
		return err
	}
	if choice == nil {
		return jsonbody.Invalid("Give targetIds, or a targetQuery; {} is every device.")
	}
	return relay(c, mediaLines, a.Manager.SyncCopies, &ncmpv1.SyncCopiesRequest{Choice: choice})
}

func (a API) query(c echo.Context) error {
	body := struct {
		CpsPath, Datastore string
		Leaves             []string
	}{Datastore: dmi.Running}
	choice, err := a.readBody(c, &body, "cpsPath", "datastore", "leaves")
	if err != nil {
		return err
	}
	if body.Datastore != dmi.Running && body.Datastore != operation.CachedDatastore {
		return jsonbody.Invalid("datastore must be %s or %s.", dmi.Running, operation.CachedDatastore)
	}
	query, mediaType := &ncmpv1.QueryCopiesRequest{Choice: choice, CpsPath: body.CpsPath, Leaves: body.Leaves, Operational: body.Datastore != dmi.Running}, mediaLines
	if strings.Contains(httpx.Header(c, echo.HeaderAccept), "text/csv") {
		query.Csv, mediaType = true, mediaCSV
	}
	return relay(c, mediaType, a.Manager.QueryCopies, query)
}

func (a API) audit(c echo.Context) error {
	var body checks
	choice, err := a.readBody(c, &body, "rules", "ignore")
	if err != nil {
		return err
	}
	return relay(c, mediaLines, a.Manager.AuditCopies, &ncmpv1.AuditCopiesRequest{Choice: choice, Checks: body.encode()})
}

func (a API) report(c echo.Context) error {
	name, err := nameOf(c)
	if err != nil {
		return err
	}
	return relay(c, mediaLines, a.Manager.AuditCopies, &ncmpv1.AuditCopiesRequest{Baseline: name})
}

func (a API) export(c echo.Context) error {
	var body struct{ At string }
	choice, err := a.readBody(c, &body, "at")
	if err != nil {
		return err
	}
	export := &ncmpv1.ExportCopiesRequest{Choice: choice}
	if body.At != "" {
		at, err := time.Parse(time.RFC3339, body.At)
		if err != nil {
			return jsonbody.Invalid("at must be a time such as 2026-03-01T10:15:00Z.")
		}
		export.At = timestamppb.New(at)
	}
	return relay(c, mediaLines, a.Manager.ExportCopies, export)
}

func (a API) changes(c echo.Context) error {
	query := httpx.Query(c)
	period := &ncmpv1.ListChangesRequest{Since: timeOf(query, "since"), Until: timeOf(query, "until")}
	if err := query.Err(); err != nil {
		return err
	}
	return relay(c, mediaLines, a.Manager.ListChanges, period)
}
