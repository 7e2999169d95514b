package yang

import "slices"

type identity struct {
	qualifiedName string
	disabled      bool
	bases         []*identity
}

// derivesFrom reports whether base is a proper ancestor.
func (i *identity) derivesFrom(base *identity) bool {
	ancestors := append(make([]*identity, 0, 8), i.bases...)
	for next := 0; next < len(ancestors); next++ {
		if ancestors[next] == base {
			return true
		}
		for _, further := range ancestors[next].bases {
			if !slices.Contains(ancestors, further) {
				ancestors = append(ancestors, further)
			}
		}
	}
	return false
}

// linkIdentities gives each module its identities. One whose base is missing derives from nothing.
func linkIdentities(l *library) {
	for _, f := range l.modules {
		for _, s := range f.topLevel("identity") {
			f.module.identities[s.argument] = &identity{qualifiedName: f.Name + ":" + s.argument, disabled: !l.enabled(s)}
		}
	}
	for _, f := range l.modules {
		for _, s := range f.topLevel("identity") {
			derived := f.module.identities[s.argument]
			for base := range s.all("base") {
				if found, err := l.identity(base); err == nil {
					derived.bases = append(derived.bases, found)
				}
			}
		}
	}
}

// identity finds what a base statement names, in the preferred revision of its module.
func (l *library) identity(base *statement) (*identity, error) {
	s, err := l.lookup(base, "identity", base.argument)
	if err != nil {
		return nil, err
	}
	if m := l.revisions[s.file.owner.Name][0].module; m != nil && m.identities[s.argument] != nil {
		return m.identities[s.argument], nil
	}
	return nil, base.errorf("the revision in use lacks this identity")
}
