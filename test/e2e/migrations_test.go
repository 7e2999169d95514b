package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/test/stack"
)

// settingOf returns the value that a process will see.
func settingOf(p *stack.Process, name string) (value string) {
	for _, variable := range p.Env {
		if rest, found := strings.CutPrefix(variable, name+"="); found {
			value = rest
		}
	}
	return value
}

func storeOf(p *stack.Process) sqldb.Settings {
	return sqldb.Settings{URL: settingOf(p, "NCMP_DATABASE_URL"), DataDir: settingOf(p, "NCMP_DATA_DIR"), Connections: 2}
}

// release returns migrations, numbered from 1.
func release(statements ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for i, statement := range statements {
		files[fmt.Sprintf("migrations/%05d_step.sql", i+1)] = &fstest.MapFile{Data: []byte("-- +goose Up\n" + statement + ";\n")}
	}
	return files
}

func TestReleasesShareAStoreUntilOneIsShutOut(t *testing.T) {
	t.Parallel()
	s := stack.New(t, stack.Options{})
	forwarder := s.Forwarders[0]
	run := func(owner string, migrations fstest.MapFS, statement string) error {
		db, err := sqldb.Open(storeOf(forwarder), owner, migrations)
		if err != nil {
			return err
		}
		defer db.Close()
		if err := db.Migrate(t.Context()); err != nil {
			return err
		}
		return db.Tx(t.Context(), func(ctx context.Context, tx *sqldb.Tx) error {
			_, err := tx.Exec(ctx, statement)
			return err
		})
	}
	steps := []string{
		"CREATE TABLE notes (old TEXT)",
		"ALTER TABLE notes ADD COLUMN new TEXT",
		"ALTER TABLE notes DROP COLUMN old;\nUPDATE notes_oldest_version SET version = 2",
	}
	const asFirst, asSecond = `INSERT INTO notes (old) VALUES ('a')`, `INSERT INTO notes (new) VALUES ('b')`

	var together sync.WaitGroup
	for range 3*len(s.Forwarders) - 2 { // one on SQLite
		together.Go(func() { assert.NoError(t, run("notes", release(steps[:2]...), asSecond)) })
	}
	together.Wait()
	require.NoError(t, run("notes", release(steps[:1]...), asFirst), "a rollback by one release")
	require.NoError(t, run("notes", release(steps...), asSecond))
	require.NoError(t, run("notes", release(steps[:2]...), asSecond), "a rollback by one release")
	require.ErrorIs(t, run("notes", release(steps[:1]...), asFirst), sqldb.ErrTooOld)

	forwarder.Start().AwaitReady().Stop()
	require.NoError(t, run("forwarder", release("SELECT 1"), `UPDATE forwarder_oldest_version SET version = 999`))
	awaitUnready(t, forwarder.Start(), "the forwarder tables need version 999 or later")
}
