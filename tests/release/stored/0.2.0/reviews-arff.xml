<?xml version="1.0" encoding="utf-8"?>
<labels xmlns="http://mulan.sourceforge.net/labels">
<label name="customer service"></label>
<label name="delivery"></label>
<label name="packaging"></label>
<label name="quality"></label>
<label name="safety"></label>
<label name="value"></label>
</labels>
