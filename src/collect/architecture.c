#include "collect/architecture.h"

#include "arch/list.h"

static struct pg_error *refuse(const struct pg_collection *collection, const struct pg_binary *binary,
                               const struct pg_arch *recorded, const char *evidence, const char *path)
{
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s is built for %s, but samples in %s were recorded on %s\n%s%s\n"
                        "pass the binary that was running, and convert each architecture's recordings separately",
                        binary->elf->path, binary->elf->arch->name, collection->inputs, recorded->name, evidence, path);
}

static const struct pg_arch *arch_on_disk(const char *path)
{
    struct pg_elf *elf = *path == '/' ? pg_elf_try_open(path) : NULL;
    const struct pg_arch *arch = elf ? elf->arch : NULL;
    pg_elf_close(elf);
    return arch;
}

struct pg_error *pg_check_architecture(const struct pg_collection *collection, const struct pg_binary *binary)
{
    const struct pg_arch *own = binary->elf->arch;
    PG_EACH (arch, &collection->stated_architectures)
        if (*arch != own)
            return refuse(collection, binary, *arch, "the recording's header says so", "");

    bool has_evidence = collection->stated_architectures.count;
    size_t file_end = collection->files.keys.all.count;
    for (uint32_t file = 1; file < file_end; file++) {
        const char *path = pg_mapped_file_path(&collection->files, file);
        const struct pg_arch *arch = pg_arch_of_loader(pg_str_base_name(pg_str_of(path)));
        if (arch && arch != own)
            return refuse(collection, binary, arch, "the recording maps ", path);
        has_evidence |= arch != NULL;
    }

    /* A static program has no loader, and is the first file that is mapped. */
    const char *program = has_evidence || file_end < 2 ? "" : pg_mapped_file_path(&collection->files, 1);
    const struct pg_arch *arch = arch_on_disk(program);
    return arch && arch != own ? refuse(collection, binary, arch, "the recording maps ", program) : NULL;
}
