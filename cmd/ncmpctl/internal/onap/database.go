package onap

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"example.com/ncmp/internal/transfer"
)

const (
	registryAnchor      = "ncmp-dmi-registry"
	subscriptionsAnchor = "cm-data-job-subscriptions"
)

// readDatabase reads one snapshot, so ONAP may go on serving.
func readDatabase(ctx context.Context, url string) (c contents, err error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return c, errors.New("--database-url is not a PostgreSQL URL") // the library's error could show the password
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return c, fmt.Errorf("cannot reach ONAP's database: %w", err)
	}
	defer conn.Close(ctx)
	err = pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) (err error) {
		if c.handles, err = readRegistry(ctx, tx); err != nil {
			return err
		}
		if c.selectors, err = readSelectors(ctx, tx); err != nil {
			return err
		}
		return c.readModules(ctx, tx)
	})
	if err != nil {
		return c, fmt.Errorf("cannot read the database as ONAP's: %w", err)
	}
	return c, nil
}

// A fragment is one node of an anchor's data, with its leaves.
type fragment struct {
	xpath    string
	leaves   []byte
	children []*fragment
}

// readTree returns an anchor's top node, or nil.
func readTree(ctx context.Context, tx pgx.Tx, anchor string) (*fragment, error) {
	rows, _ := tx.Query(ctx, `
		SELECT id, COALESCE(parent_id, -1), xpath, COALESCE(attributes, '{}') FROM fragment
		WHERE anchor_id = (SELECT a.id FROM anchor a JOIN dataspace d ON d.id = a.dataspace_id WHERE d.name = 'NCMP-Admin' AND a.name = $1)`, anchor)
	byID := map[int64]*fragment{}
	node := func(id int64) *fragment {
		if byID[id] == nil {
			byID[id] = &fragment{}
		}
		return byID[id]
	}
	var id, parentID int64
	var row fragment
	_, err := pgx.ForEachRow(rows, []any{&id, &parentID, &row.xpath, &row.leaves}, func() error {
		f, parent := node(id), node(parentID)
		f.xpath, f.leaves, parent.children = row.xpath, row.leaves, append(parent.children, f)
		return nil
	})
	return append(node(-1).children, nil)[0], err
}

// nameOf cuts the parent's xpath off, since keys can hold slashes.
func (f *fragment) nameOf(child *fragment) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(child.xpath, f.xpath), "[")
	return strings.TrimPrefix(name, "/")
}

// decode leaves the place of a fault out of its error, which could quote a private property.
func (f *fragment) decode(into any) error {
	if json.Unmarshal(f.leaves, into) != nil {
		return fmt.Errorf("the leaves of %s are not as in ONAP's model", f.xpath)
	}
	return nil
}

func readRegistry(ctx context.Context, tx pgx.Tx) (handles []*registryHandle, err error) {
	registry, err := readTree(ctx, tx, registryAnchor)
	if err != nil {
		return nil, err
	}
	// Taken for an empty one, it would remove all that was imported.
	if registry == nil {
		return nil, errors.New("it has no anchor " + registryAnchor + " with data")
	}
	for _, node := range registry.children {
		h := &registryHandle{}
		if err := h.decode(node); err != nil {
			return nil, err
		}
		handles = append(handles, h)
	}
	return handles, nil
}

func (h *registryHandle) decode(node *fragment) error {
	faults := []error{node.decode(h)}
	for _, child := range node.children {
		var p property
		switch node.nameOf(child) {
		case "public-properties":
			faults = append(faults, child.decode(&p))
			h.Public = append(h.Public, p)
		case "additional-properties":
			faults = append(faults, child.decode(&p))
			h.Private = append(h.Private, p)
		case "state":
			faults = append(faults, child.decode(&h.State))
			for _, below := range child.children {
				if child.nameOf(below) == "lock-reason" {
					faults = append(faults, below.decode(&h.State.Lock))
				}
			}
		}
	}
	return errors.Join(faults...)
}

func readSelectors(ctx context.Context, tx pgx.Tx) ([]selectorRow, error) {
	jobs, err := readTree(ctx, tx, subscriptionsAnchor)
	if err != nil || jobs == nil {
		return nil, err
	}
	rows := make([]selectorRow, len(jobs.children))
	for i, node := range jobs.children {
		if err := node.decode(&rows[i]); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// readModules lets one schema set stand for all that have the same modules, since each untagged handle has its own.
func (c *contents) readModules(ctx context.Context, tx pgx.Tx) error {
	c.schemaSetOf, c.modulesOf = map[string]string{}, map[string][]transfer.Module{}
	resources := map[string][]int32{}
	var handles []string
	var ids, used []int32
	rows, _ := tx.Query(ctx, `
		WITH sets AS (
			SELECT a.schema_set_id AS id, array_agg(a.name) AS handles FROM anchor a JOIN dataspace d ON d.id = a.dataspace_id
			WHERE d.name = 'NFP-Operational' GROUP BY a.schema_set_id
		), members AS (
			SELECT schema_set_id AS id, array_agg(yang_resource_id ORDER BY yang_resource_id) AS resources FROM schema_set_yang_resources GROUP BY schema_set_id
		)
		SELECT handles, resources FROM sets LEFT JOIN members USING (id)`)
	if _, err := pgx.ForEachRow(rows, []any{&handles, &ids}, func() error {
		set := fmt.Sprint(ids)
		if _, known := resources[set]; !known {
			resources[set], used = ids, append(used, ids...)
		}
		for _, handle := range handles {
			c.schemaSetOf[handle] = set
		}
		return nil
	}); err != nil {
		return err
	}
	var id int32
	var m transfer.Module
	modules := map[int32]transfer.Module{}
	rows, _ = tx.Query(ctx, `SELECT id, COALESCE(module_name, ''), COALESCE(revision, ''), content FROM yang_resource WHERE id = ANY($1)`, used)
	_, err := pgx.ForEachRow(rows, []any{&id, &m.Name, &m.Revision, &m.Text}, func() error {
		modules[id] = m
		return nil
	})
	for set, ids := range resources {
		c.modulesOf[set] = nil
		for _, id := range ids {
			c.modulesOf[set] = append(c.modulesOf[set], modules[id])
		}
	}
	return err
}
