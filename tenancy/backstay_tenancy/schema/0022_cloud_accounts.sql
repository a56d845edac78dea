-- A provider may sign its requests with the tenant's own cloud account. `aws` and `google` say
-- where the account is, and can be shown. Each secret is bound to the tenant, the name and the URL.
ALTER TABLE providers
    ADD COLUMN aws json,
    ADD COLUMN sealed_aws bytea,
    ADD COLUMN google json,
    ADD COLUMN sealed_google bytea;
