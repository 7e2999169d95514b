package datapath

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func filterOf(text string) Filter {
	filter, _ := ParseFilter(text)
	return filter
}

func matches(path, target string) bool {
	return filterOf(path).Matches(AppendTarget(nil, target))
}

func TestMatching(t *testing.T) {
	for _, c := range []struct {
		path, target string
		want         bool
	}{
		{"/", "/a/b", true},
		{"/a/b", "/", true},
		{"//b", "/", true},
		{"a/b/", "m:a/b/c", true},
		{"/a/b", "/a/bc", false},
		{"/b", "/a/b", false},
		{"/a/b=1/c", "/a/b", true},
		{"/a/b=1/c", "/a/b=2", false},
		{"/a/b/c", "/a/b=2", true},
		{`/a[k="x/y|z]"]/b`, "/a=x%2Fy%7Cz%5D/b", true},
		{"/a[k='x:y']", "/a=x:y", true},
		{"/a=100%", "/a[k='100%']", true},
		{"/a[k=1 and l='2']", "/a[@k='1'][@l='2']/b", true},
		{"/a[k=1 and l='2']", "/a[@k='1'][@l='3']/b", false},
		{"/a[k=1][l=2]", "/a=1,2", true},
		{"/a[k='1,2']", "/a=1,2", false},
		{"/a[k='1' or k='2']/b", "/a=2/b", true},
		{"/a[k='1' or k='2']/b", "/a=2/c", false},
		{"/a[k!='1']", "/a=2", true},
		{"/a[k='1'", "/a=1", true},
		{"/a[k='1'][l>3]", "/a=2", false},
		{"//m:DU/n:Cell/ | //m:UP//", "/ME=1/UP=2/x", true},
		{"//m:DU/n:Cell/ | //m:UP//", "/ME=1/DU=2", true},
		{"//m:DU/n:Cell/ | //m:UP//", "/ME=1/DU=2/Other=1", false},
		{"/a | ", "/b", false},
		{"/a//c", "/a/b/b/c=1", true},
		{"/a//c", "/a/b", false},
		{"/a//c", "/c", false},

		{"/protocol[name=main][identifier=BGP]", "/protocol[identifier=BGP][name=main]/x", true},
		{"/protocol[name=BGP][identifier=main]", "/protocol[identifier=BGP][name=main]/x", false},
		{"/protocol[name=main]", "/protocol[identifier=BGP][name=main]", true},
		{"/protocol[name=BGP]", "/protocol[identifier=BGP][name=main]", false},
		{"/protocol[name=main][identifier=BGP]", "/protocol[name=main]", true},
		{"/protocol[name=main][identifier=BGP]", "/protocol[name=other]", false},
		{"/if[unit='5'][name='eth0']", "/if=eth0,5", true},
		{"/if[name='eth0']", "/if=eth0,5", true},
		{"/if[name='eth1']", "/if=eth0,5", false},
		{"/if=eth0", "/if=eth0,5", true},
		{"/if=5", "/if=eth0,5", false},

		{"/interface[name=*]/state", "/interface[name=eth0]/state/mtu", true},
		{"/interface[name=*]/state", "/interface[name=eth0]/config", false},
		{"/if[name=*][unit=5]", "/if[name=eth0][unit=6]", false},
		{"/if=*,5", "/if=eth0,5", true},
		{"/a/.../c", "/a/b/b/c=1", true},
		{"openconfig:/a[name=Ethernet1/1]/b", "/a=Ethernet1%2F1/b", true},
		{`/a[name=to core \] 1]`, "/a=to%20core%20%5D%201", true},

		{"/ME=1/attributes", "/ME=1#/attributes/userLabel", true},
		{`/ME[id="1"]#/attributes/userLabel`, "/ME=1/attributes", true},
		{"/ME=1#/attributes", "/ME=12#/attributes", false},
		{"/ME=1%23", "/ME=1#/attributes", false},
	} {
		assert.Equal(t, c.want, matches(c.path, c.target), "%s against %s", c.path, c.target)
	}
}

func TestListKeysTellWhichValueIsWhich(t *testing.T) {
	listKeys := map[string][]string{"link": {"from", "to"}}
	for path, target := range map[string]string{"/link[to='a']": "/link=a,b", "/link[to='a'][from='b']": "/link=a,b", "/link=b": "/link[from=a][to=b]"} {
		assert.True(t, matches(path, target), "without them, %s may be %s", path, target)
		assert.False(t, filterOf(path).WithListKeys(listKeys).Matches(AppendTarget(nil, target)), path)
		swapped := strings.NewReplacer("a", "b", "b", "a").Replace(target)
		assert.True(t, filterOf(path).WithListKeys(listKeys).Matches(AppendTarget(nil, swapped)), path)
	}
}

func TestWhatIsNotUnderstoodIsNamed(t *testing.T) {
	for path, cause := range map[string]string{
		"/a/../b": `".." is not the name`, "/a/text()": `"text()" is not`, "/a b": `"a b" is not`, "/a[k>1]/b": "[k>1] is ignored",
		"/a[k='1": "not closed", "/a[2]": "position [2]", "/a[k=1]x": `"x" after`, "/a | /@b": `"@b" is not`,
	} {
		_, err := ParseFilter(path)
		assert.ErrorContains(t, err, cause, path)
	}
	for _, path := range []string{"/", "", "//m:a[@k='1' and l=*]/*/.../b=1,%2F#/attributes | ./c/"} {
		_, err := ParseFilter(path)
		assert.NoError(t, err, path)
	}
}

func TestAnIndexAgreesWithItsFiltersOneByOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	steps := []string{"a", "b", "a=1", "a=2", "a=1,2", "a=2,2", "a=*,2", "a[k=1]", "a[l=1]", "a[l=2][k=1]", "a[k=*][l=1]"}
	anyPath := func(more ...string) (path string) {
		from := slices.Concat(steps, more)
		for range 1 + random.IntN(3) {
			path += "/" + from[random.IntN(len(from))]
		}
		return path
	}
	for range 200 {
		var index Index[int]
		paths := make([]string, 1+random.IntN(12))
		for i := range paths {
			paths[i] = anyPath("*", "/b")
			index.Add(filterOf(paths[i]), i)
		}
		for range 20 {
			target, want := anyPath(), []int(nil)
			for i, path := range paths {
				if matches(path, target) {
					want = append(want, i)
				}
			}
			require.Equal(t, want, slices.Compact(slices.Sorted(slices.Values(index.Match(nil, AppendTarget(nil, target))))), "%q against %s", paths, target)
		}
	}
}

func FuzzPaths(f *testing.F) {
	f.Add("//m:a[@k='1' and l=2]/*/b=1,%2F | /c[", "/a=1,2#/x/b")
	f.Add(`/a[k=\]]/...`, `/a[k="]"][2]`)
	f.Fuzz(func(t *testing.T, path, target string) {
		require.True(t, matches(path, "/"), "a change of the whole device touches every path")
		require.True(t, matches("/", target))
		if matches(path, target) && strings.Contains(path, "/") {
			require.True(t, matches("/other|"+path, target), "an alternative cannot narrow a path")
		}
		if instance, err := ParseInstance(target); err == nil {
			require.True(t, Filter{instance}.Matches(instance) || slices.ContainsFunc(instance, func(s Step) bool { return len(s.Keys) > 1 }))
		}
	})
}
